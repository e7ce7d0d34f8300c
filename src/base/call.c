#include "base/call.h"

#include "base/system.h"

enum { POLL_INTERVAL_NS = 50000000 };

static _Thread_local tl_duty current;

tl_duty tl_duty_now(void) {
    return current;
}

tl_duty tl_duty_swap(tl_duty duty) {
    tl_duty before = current;
    current = duty;
    return before;
}

bool tl_call_report(void *self, uint64_t done_bytes, uint64_t total_bytes) {
    tl_call *call = self;
    call->done_bytes = done_bytes;
    call->total_bytes = total_bytes;
    call->next_poll_ns = tl_monotonic_ns() + POLL_INTERVAL_NS;
    if (!call->is_cancelled && call->progress &&
        !call->progress(call->progress_context, done_bytes, total_bytes))
        call->is_cancelled = true;
    return !call->is_cancelled;
}

bool tl_may_go_on(tl_error *error) {
    tl_call *call = current.call;
    if (current.is_caller && call->progress && tl_monotonic_ns() >= call->next_poll_ns)
        tl_call_report(call, call->done_bytes, call->total_bytes);
    return !call || !call->is_cancelled || tl_fail(error, TL_ERROR_CANCELLED, "cancelled");
}
