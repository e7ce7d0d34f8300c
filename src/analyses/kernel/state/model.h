/* The state of a kernel, followed event by event: threads, CPUs, descriptors and block requests. */
#pragma once

#include "analyses/kernel/state/classes.h"
#include "base/map.h"

enum { KERNEL_MOST_CPUS = 1 << 14, KERNEL_SOFTIRQS = 16, KERNEL_IRQ_DEPTH = 8 };
enum { KERNEL_LONGEST_NAME = 15 }; /* of a thread */

/* When something was learnt, so that it can be doubted after a gap. */
typedef struct {
    int64_t ts; /* TL_NONE for never */
    uint32_t gaps;
    uint32_t run; /* of the CPU that saw it; 0 for none */
} kernel_stamp;

typedef struct kernel_files kernel_files;

/* A system call that has not returned. */
typedef struct {
    kernel_stamp since;
    uint64_t code;
    int64_t args[KERNEL_CALL_ARGS]; /* TL_NONE where unknown */
    kernel_file file, target;
    int32_t cpu;
} kernel_call;

typedef struct kernel_thread {
    kernel_thread_id id;
    tl_string_id name;
    int64_t tid, pid; /* the pid may be TL_NONE */
    int64_t priority;
    bool has_run, has_exited, was_preempted;
    struct kernel_cpu *running_on;
    kernel_stamp waiting, woken;
    kernel_thread_id waker;
    int32_t next_cpu; /* on whose queue it waits */
    kernel_call call;
    kernel_files *files;
} kernel_thread;

typedef struct {
    int64_t ts, number;
    tl_string_id name;
} kernel_handler;

typedef struct {
    bool is_raised, is_running;
    int64_t raised_ns, entered_ns, latency_ns;
} kernel_softirq;

typedef struct kernel_cpu {
    int32_t number;
    uint32_t run;           /* new at each switch and each gap */
    kernel_thread *current; /* NULL when idle or not known */
    bool is_known;
    int64_t since_ns;         /* of the two above; TL_NONE from the start */
    bool is_cut;              /* that time is no switch */
    int64_t begin_ns, end_ns; /* what its streams cover */
    int64_t last_event_ns;    /* once it is past, from a tracer that does not tell that; else TL_NONE */
    kernel_handler handlers[KERNEL_IRQ_DEPTH];
    size_t depth;
    kernel_softirq softirqs[KERNEL_SOFTIRQS];
} kernel_cpu;

typedef struct {
    kernel_stamp since;
    int64_t sectors, sectors_left, device; /* the one that it was meant for, before any remapping */
    kernel_thread_id thread;
    int32_t cpu;
    kernel_action action;
} kernel_request;

typedef struct {
    tl_string_id latest, all;
} kernel_irq_line;

/* Counts of what could not be followed, for notices. */
typedef enum {
    KERNEL_DOUBTED,
    KERNEL_FORGOTTEN,
    KERNEL_BLIND_CPU,
    KERNEL_MISSED_SWITCH,
    KERNEL_OUT_OF_ORDER,
    KERNEL_MALFORMED,
    KERNEL_UNOWNED_CALL,
    KERNEL_HALF_CALL,
    KERNEL_HALF_IRQ,
    KERNEL_HALF_REQUEST,
    KERNEL_UNSIZED_IO,
    KERNEL_STILL_CPU,
    KERNEL_PROBLEM_COUNT,
} kernel_problem;

typedef struct {
    /* Set by the caller: */
    const kernel_classes *classes;
    void (*observe)(void *context, const kernel_operation *operation); /* NULL to follow the state alone */
    void *context;
    bool is_stopped; /* by the observer, or for want of memory */

    tl_string_cache *strings;
    tl_buffer scratch;
    TL_ARRAY(kernel_thread *) threads; /* by id - 1; never forgotten, since rows name them */
    tl_map tids;                       /* -> kernel_thread * */
    TL_ARRAY(kernel_cpu *) cpus;       /* by number; NULL for those not met */
    tl_map dumped_files;               /* a table's address -> kernel_files * */
    tl_map numbered_calls;             /* (number, is 32-bit) -> a call's code */
    tl_map requests, remaps;           /* by device and sector */
    tl_map disk_names;                 /* -> tl_string_id */
    tl_map irq_names;                  /* (kind, number) -> kernel_irq_line */

    int64_t first_ns, last_ns;               /* of the trace's events; the last is known at the end */
    int64_t shared_first_ns, shared_last_ns; /* what the streams that have begun all cover */
    uint32_t gaps, runs;
    int64_t blind_until_ns;
    uint64_t problems[KERNEL_PROBLEM_COUNT];
} kernel_model;

/* A zeroed model can be freed. */
bool kernel_model_start(kernel_model *model, const kernel_classes *classes);
void kernel_model_feed(kernel_model *model, const tl_batch *batch, size_t row);
/* Ends what still runs or waits. */
void kernel_model_finish(kernel_model *model);
void kernel_model_add_notices(const kernel_model *model, const char *path, tl_notices *notices);
void kernel_model_free(kernel_model *model);

/* As the state dump gives it, or else "MAJOR:MINOR". */
tl_string_id kernel_disk_name(kernel_model *model, int64_t device);
/* Of all the handlers that were seen on a line, or of a softirq. */
tl_string_id kernel_irq_name(kernel_model *model, kernel_kind kind, int64_t number);

static inline const kernel_thread *kernel_thread_at(const kernel_model *model, kernel_thread_id id) {
    return id ? model->threads.items[id - 1] : NULL;
}
