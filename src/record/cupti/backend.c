#include "record/cupti/backend.h"

#include "record/cupti/launches.h"
#include "record/cupti/library.h"
#include "record/cupti/records.h"
#include "record/losses.h"

#include <pthread.h>

enum { MOST_CALLBACK_IDS = 4096, MOST_CONTEXTS = 256 };

typedef enum { IGNORED, KERNEL, TRANSFER, GRAPH, BATCH, CAPTURE_BEGINS, CAPTURE_ENDS } call_role;

static const uint32_t activity_kinds[] = {CUPTI_KIND_KERNEL, CUPTI_KIND_COPY, CUPTI_KIND_PEER_COPY,
                                          CUPTI_KIND_MEMSET};

/* Guards the subscription. CUPTI's callbacks never take it. */
static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;
static size_t holders;
static void *subscriber;
static atomic_uchar roles[MOST_CALLBACK_IDS];
static _Atomic(void *) contexts[MOST_CONTEXTS]; /* those that work was launched in */
static REC_THREAD_LOCAL unsigned capture_depth;

/* By name, since the ids are many and grow with each version. The first start that fits decides. */
static call_role role_of(const char *function) {
    static const struct {
        const char *start;
        call_role role;
    } starts[] = {{"cuLaunchHostFunc", IGNORED},
                  {"cuLaunchCooperativeKernelMultiDevice", BATCH},
                  {"cuLaunch", KERNEL},
                  {"cuGraphLaunch", GRAPH},
                  {"cuMemcpyBatch", BATCH},
                  {"cuMemcpy3DBatch", BATCH},
                  {"cuMemcpyPeer", BATCH}, /* two copies, if they go through the host */
                  {"cuMemcpy3DPeer", BATCH},
                  {"cuMemcpy", TRANSFER},
                  {"cuMemset", TRANSFER},
                  {"cuStreamBeginCapture", CAPTURE_BEGINS},
                  {"cuStreamEndCapture", CAPTURE_ENDS}};
    for (size_t i = 0; i < TL_COUNT(starts); i++)
        if (tl_slice_starts(tl_slice_of(function), tl_slice_of(starts[i].start)))
            return starts[i].role;
    return IGNORED;
}

static void note_context(void *context) {
    for (size_t i = 0; context && i < MOST_CONTEXTS; i++) {
        void *known = contexts[i];
        if (known == context || (!known && atomic_compare_exchange_strong(&contexts[i], &known, context)))
            return;
    }
}

static void forget_context(const void *context) {
    for (size_t i = 0; i < MOST_CONTEXTS; i++)
        if (contexts[i] == context)
            contexts[i] = NULL;
}

/* What is captured into a graph does not run, and gives no record. */
static void on_call(call_role role, const cupti_call *call) {
    static const rec_launch_kind kinds[] = {[KERNEL] = REC_KERNEL_LAUNCH,
                                            [TRANSFER] = REC_TRANSFER_LAUNCH,
                                            [GRAPH] = REC_GRAPH_LAUNCH,
                                            [BATCH] = REC_BATCH_LAUNCH};
    bool is_entry = call->site == CUPTI_SITE_ENTER;
    bool has_failed = !is_entry && call->result && *call->result;
    if (role == CAPTURE_BEGINS) {
        capture_depth += !is_entry && !has_failed;
    } else if (role == CAPTURE_ENDS) {
        capture_depth -= !is_entry && capture_depth;
    } else if (is_entry && !capture_depth) {
        note_context(call->context);
        rec_launches_begin(call->correlation, kinds[role], role == GRAPH ? call->parameters[0] : NULL);
    } else if (!is_entry) {
        rec_launches_return(call->correlation, has_failed);
    }
}

static void on_callback(void *unused, uint32_t domain, uint32_t id, const void *details) {
    (void)unused;
    if (domain == CUPTI_DOMAIN_RESOURCE && id == CUPTI_CONTEXT_ENDS)
        forget_context(*(void *const *)details);
    else if (domain == CUPTI_DOMAIN_DRIVER && id < MOST_CALLBACK_IDS && roles[id])
        on_call(roles[id], details);
}

static bool watch_calls(tl_error *error) {
    bool ok = rec_cupti_did(
        rec_nvidia.cuptiEnableCallback(1, subscriber, CUPTI_DOMAIN_RESOURCE, CUPTI_CONTEXT_ENDS),
        "watch contexts", error);
    bool sees_kernels = false;
    for (uint32_t id = 1; ok && id < MOST_CALLBACK_IDS; id++) {
        const char *name = NULL;
        if (rec_nvidia.cuptiGetCallbackName(CUPTI_DOMAIN_DRIVER, id, &name) || !name)
            continue;
        roles[id] = role_of(name);
        sees_kernels |= roles[id] == KERNEL;
        ok = !roles[id] ||
             rec_cupti_did(rec_nvidia.cuptiEnableCallback(1, subscriber, CUPTI_DOMAIN_DRIVER, id),
                           "watch launches", error);
    }
    return ok &&
           (sees_kernels || tl_fail(error, TL_ERROR_SYSTEM, "CUPTI names no call that launches a kernel"));
}

static void unsubscribe(void) {
    for (size_t i = 0; i < TL_COUNT(activity_kinds); i++)
        rec_nvidia.cuptiActivityDisable(activity_kinds[i]);
    rec_nvidia.cuptiUnsubscribe(subscriber);
    rec_nvidia.cuptiActivityFlushAll(CUPTI_FLUSH_FORCED);
    rec_launches_end(INT64_MAX);
    for (size_t i = 0; i < MOST_CONTEXTS; i++)
        contexts[i] = NULL;
}

static bool subscribe(tl_error *error) {
    if (!rec_cupti_did(rec_nvidia.cuptiSubscribe(&subscriber, on_callback, NULL), "start", error))
        return false;
    bool ok =
        watch_calls(error) &&
        rec_cupti_did(rec_nvidia.cuptiActivityRegisterCallbacks(rec_cupti_lend_buffer, rec_cupti_read_buffer),
                      "take buffers", error);
    for (size_t i = 0; ok && i < TL_COUNT(activity_kinds); i++)
        ok = rec_cupti_did(rec_nvidia.cuptiActivityEnable(activity_kinds[i]), "record the GPU's activity",
                           error);
    if (!ok)
        unsubscribe();
    return ok;
}

bool rec_cupti_acquire(rec_backend backend, const char *library, tl_error *error) {
    if (backend == REC_NO_BACKEND || (backend == REC_ANY_BACKEND && !rec_has_cuda_driver()))
        return false;
    pthread_mutex_lock(&control);
    bool ok = holders || (rec_cupti_load(library, error) && subscribe(error));
    holders += ok;
    pthread_mutex_unlock(&control);
    return ok;
}

void rec_cupti_release(void) {
    pthread_mutex_lock(&control);
    if (!--holders)
        unsubscribe();
    pthread_mutex_unlock(&control);
}

bool rec_cupti_check(const char *library, tl_error *error) {
    pthread_mutex_lock(&control);
    bool ok = rec_cupti_load(library, error);
    pthread_mutex_unlock(&control);
    return ok;
}

static void collect(uint32_t flags) {
    tl_error error;
    if (!rec_cupti_did(rec_nvidia.cuptiActivityFlushAll(flags), "hand over its records", &error))
        rec_note_backend_trouble(error.message);
    rec_launches_review(rec_cupti_count_drops(NULL, 0));
}

/* A flush on another thread does the same, and may take long. */
void rec_cupti_poll(void) {
    if (pthread_mutex_trylock(&control))
        return;
    if (holders)
        collect(0);
    pthread_mutex_unlock(&control);
}

static void wait_for(void *context) {
    int result = rec_nvidia.cuCtxPushCurrent_v2(context);
    if (!result) {
        result = rec_nvidia.cuCtxSynchronize();
        rec_nvidia.cuCtxPopCurrent_v2(&context);
    }
    if (result && result != DRIVER_HAS_SHUT_DOWN) {
        tl_error error;
        tl_error_set(&error, TL_ERROR_SYSTEM, "waiting for the GPU failed with CUDA's error %d", result);
        rec_note_backend_trouble(error.message);
    }
}

void rec_cupti_flush(void) {
    pthread_mutex_lock(&control);
    if (holders) {
        int64_t began = tl_record_now();
        for (size_t i = 0; i < MOST_CONTEXTS; i++) {
            void *context = contexts[i];
            if (context)
                wait_for(context);
        }
        collect(CUPTI_FLUSH_FORCED);
        rec_launches_end(began);
    }
    pthread_mutex_unlock(&control);
}

void rec_cupti_after_fork(void) {
    pthread_mutex_init(&control, NULL);
    holders = 0;
    rec_launches_forget();
}
