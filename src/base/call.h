/* The library call that a thread is serving. It is known to the thread and not passed down, so that any
 * depth of any analysis can borrow threads, and can hear that the caller has cancelled. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    tl_runtime *runtime;
    tl_progress_fn progress; /* the caller's, or NULL */
    void *progress_context;
    uint64_t done_bytes, total_bytes; /* as last reported */
    int64_t next_poll_ns;
    atomic_bool is_cancelled;
} tl_call;

typedef struct {
    tl_call *call;  /* NULL outside the library */
    bool is_caller; /* and no helper: only this thread runs the callback */
} tl_duty;

tl_duty tl_duty_now(void);
/* Returns the duty before, to be put back: a callback may itself call the library. */
tl_duty tl_duty_swap(tl_duty duty);

/* A tl_progress_fn for the caller's thread. */
bool tl_call_report(void *call, uint64_t done_bytes, uint64_t total_bytes);
/* For long work that reads no input, on any thread: false once the call is cancelled. It costs about as
 * much as reading the clock. */
bool tl_may_go_on(tl_error *error);
