#include "stand_in.h"

#include "base/bytes.h"
#include "record/cupti/abi.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define DECLARE(name, parameters) TL_API int name parameters;
CUPTI_FUNCTIONS(DECLARE)
DRIVER_FUNCTIONS(DECLARE)

enum { QUEUE = 1 << 16, INVALID = 1, STREAM = 7, COPY_BYTES = 4096 };

/* Real records are longer than what the recorder describes. */
typedef union {
    cupti_kernel kernel;
    cupti_transfer transfer;
    cupti_peer_copy peer_copy;
    char room[208];
} record;

static const char *const functions[] = {"INVALID",
                                        "cuInit",
                                        "cuLaunchKernel",
                                        "cuLaunchKernelEx_ptsz",
                                        "cuLaunchHostFunc",
                                        "cuGraphLaunch",
                                        "cuMemcpyHtoDAsync_v2",
                                        "cuMemcpyPeerAsync",
                                        "cuMemsetD8Async",
                                        "cuStreamBeginCapture_v2",
                                        "cuStreamEndCapture"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, delivering = PTHREAD_MUTEX_INITIALIZER;
static cupti_callback *subscriber;
static cupti_buffer_request *request_buffer;
static cupti_buffer_return *return_buffer;
static bool is_watched[TL_COUNT(functions)], is_enabled[32];
static record queue[QUEUE];
static size_t delivered, finished, queued, dropped;
static uint32_t last_correlation;
static uint64_t busy_until;
static int context;
static _Thread_local void *current_context;

#define LOCKED(statement)                                                                                    \
    do {                                                                                                     \
        pthread_mutex_lock(&lock);                                                                           \
        statement;                                                                                           \
        pthread_mutex_unlock(&lock);                                                                         \
    } while (0)

/* As CUPTI's, its clock is not the recorder's. */
int cuptiGetTimestamp(uint64_t *ns) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return CUPTI_OK;
}

static void enqueue(const char *function, const char *name, int64_t ns, uint32_t correlation) {
    uint64_t now;
    cuptiGetTimestamp(&now);
    uint64_t start = ns < 0 ? 0 : TL_MAX(now + 100000, busy_until);
    uint64_t end = ns < 0 ? 0 : (busy_until = start + (uint64_t)ns);
    record made = {.room = {0}};
    if (!strncmp(function, "cuMem", 5)) {
        bool is_peer = strstr(function, "Peer");
        uint32_t kind = is_peer                   ? CUPTI_KIND_PEER_COPY
                        : strstr(function, "set") ? CUPTI_KIND_MEMSET
                                                  : CUPTI_KIND_COPY;
        made.transfer = (cupti_transfer){kind, is_peer ? 10 : 1, {0}, COPY_BYTES, start, end, 1, 1, STREAM};
        *(is_peer ? &made.peer_copy.correlation : &made.transfer.correlation) = correlation;
    } else {
        made.kernel = (cupti_kernel){CUPTI_KIND_KERNEL, .start = start,   .end = end,
                                     .device = 1,       .stream = STREAM, .correlation = correlation,
                                     .name = name};
    }
    if (!is_enabled[made.kernel.kind])
        return;
    if (queued - delivered < QUEUE)
        queue[queued++ % QUEUE] = made;
    else
        dropped++;
}

void stand_in_call(const char *function, const char *name, int records, int64_t ns, int result) {
    uint32_t id = 0;
    while (strcmp(functions[id], function) != 0)
        id++;
    static char graphs[1024];
    void *parameters[] = {&graphs[tl_hash_slice(tl_slice_of(name)) % sizeof graphs], NULL};
    cupti_call call = {CUPTI_SITE_ENTER, function, parameters, .context = &context};
    cupti_callback *callback;
    LOCKED(callback = is_watched[id] ? subscriber : NULL; call.correlation = ++last_correlation);
    if (callback)
        callback(NULL, CUPTI_DOMAIN_DRIVER, id, &call);
    for (int i = 0; i < records; i++)
        LOCKED(enqueue(function, name, ns, call.correlation));
    call.site++;
    call.result = &result;
    if (callback)
        callback(NULL, CUPTI_DOMAIN_DRIVER, id, &call);
}

void stand_in_run(int count) {
    LOCKED(finished = TL_MIN(queued, finished + (size_t)count));
}

void stand_in_drop(int count) {
    LOCKED(dropped += (size_t)count; delivered += (size_t)count; finished = TL_MAX(finished, delivered));
}

/* What is forced out before it is finished has no times. */
static bool deliver_buffer(bool is_forced) {
    size_t count;
    LOCKED(count = (is_forced ? queued : finished) - delivered);
    if (!count)
        return false;
    uint8_t *buffer;
    size_t size;
    size_t most;
    request_buffer(&buffer, &size, &most);
    count = TL_MIN(count, size / sizeof(record));
    pthread_mutex_lock(&lock);
    for (record *out = (record *)buffer; out < (record *)buffer + count; out++, delivered++) {
        *out = queue[delivered % QUEUE];
        if (delivered >= finished)
            out->kernel.start = out->kernel.end = 0;
    }
    finished = TL_MAX(finished, delivered);
    pthread_mutex_unlock(&lock);
    return_buffer(NULL, 0, buffer, size, count * sizeof(record));
    return true;
}

int cuptiActivityFlushAll(uint32_t flags) {
    pthread_mutex_lock(&delivering);
    for (int i = 0; i < 16 && deliver_buffer(flags & CUPTI_FLUSH_FORCED); i++)
        continue;
    pthread_mutex_unlock(&delivering);
    return CUPTI_OK;
}

void stand_in_deliver(void) {
    cuptiActivityFlushAll(0);
}

int cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, void **next) {
    *next = *next ? (uint8_t *)*next + sizeof(record) : buffer;
    return (uint8_t *)*next < buffer + used ? CUPTI_OK : CUPTI_NO_MORE_RECORDS;
}

int cuptiActivityGetNumDroppedRecords(void *of_context, uint32_t stream, size_t *count) {
    LOCKED(*count = dropped; dropped = 0);
    return of_context || stream ? INVALID : CUPTI_OK;
}

int cuptiSubscribe(void **handle, cupti_callback *callback, void *data) {
    const char *failure = getenv("STAND_IN_FAILS");
    int result = failure ? (int)strtol(failure, NULL, 10) : data ? INVALID : CUPTI_OK;
    LOCKED(result = subscriber ? CUPTI_HAS_SUBSCRIBER : result; subscriber = result ? subscriber : callback);
    *handle = &subscriber;
    return result;
}

int cuptiUnsubscribe(void *handle) {
    LOCKED(subscriber = NULL; memset(is_watched, 0, sizeof is_watched));
    return handle == &subscriber ? CUPTI_OK : INVALID;
}

int cuptiEnableCallback(uint32_t is_on, void *handle, uint32_t domain, uint32_t id) {
    if (domain == CUPTI_DOMAIN_DRIVER)
        LOCKED(is_watched[id] = is_on);
    return handle == &subscriber ? CUPTI_OK : INVALID;
}

int cuptiGetCallbackName(uint32_t domain, uint32_t id, const char **name) {
    *name = domain == CUPTI_DOMAIN_DRIVER && id < TL_COUNT(functions) ? functions[id] : NULL;
    return *name ? CUPTI_OK : INVALID;
}

int cuptiGetResultString(int result, const char **text) {
    *text = result ? "CUPTI_ERROR_OF_THE_STAND_IN" : "CUPTI_SUCCESS";
    return CUPTI_OK;
}

int cuptiActivityEnable(uint32_t kind) {
    LOCKED(is_enabled[kind] = true);
    return request_buffer ? CUPTI_OK : INVALID;
}

int cuptiActivityDisable(uint32_t kind) {
    LOCKED(is_enabled[kind] = false);
    return CUPTI_OK;
}

int cuptiActivityRegisterCallbacks(cupti_buffer_request *request, cupti_buffer_return *give_back) {
    request_buffer = request;
    return_buffer = give_back;
    return CUPTI_OK;
}

int cuCtxPushCurrent_v2(void *pushed) {
    current_context = pushed;
    return pushed == &context ? 0 : INVALID;
}

int cuCtxPopCurrent_v2(void **popped) {
    *popped = current_context;
    current_context = NULL;
    return 0;
}

int cuCtxSynchronize(void) {
    stand_in_run(current_context ? QUEUE : 0);
    return current_context ? 0 : INVALID;
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return 0;
}

/* An H100. */
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    static const int values[] = {[DRIVER_CLOCK_KHZ] = 1980000,
                                 [DRIVER_MULTIPROCESSORS] = 132,
                                 [DRIVER_MEMORY_CLOCK_KHZ] = 2619000,
                                 [DRIVER_BUS_BITS] = 5120,
                                 [DRIVER_MAJOR] = 9,
                                 [DRIVER_MINOR] = 0};
    *value = values[attribute];
    return device == 1 ? 0 : INVALID;
}
