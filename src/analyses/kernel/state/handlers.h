/* What the parts of the model share. */
#pragma once

#include "analyses/kernel/state/model.h"

typedef struct {
    kernel_model *model;
    kernel_cpu *cpu;
    int64_t ts;
    uint64_t code;
    const tl_value *values; /* as classes.c lists them, from 1; the first is the running thread's tid */
} kernel_event;

typedef struct {
    kernel_file file;
    kernel_stamp since;
    bool closes_on_exec;
} kernel_descriptor;

/* As Linux numbers them on all but a few old machines. The working folder is kept as a descriptor. */
enum { KERNEL_CLOSE_ON_EXEC = 0x80000, KERNEL_SHARE_FILES = 0x400, KERNEL_WORKING_FOLDER = -100 };

typedef void kernel_handler_fn(const kernel_event *event);

kernel_handler_fn kernel_on_fork, kernel_on_exec, kernel_on_exit, kernel_on_reap, kernel_on_rename,
    kernel_on_dumped_thread;
kernel_handler_fn kernel_on_switch, kernel_on_wakeup, kernel_on_migration, kernel_on_priority;
kernel_handler_fn kernel_on_irq_entry, kernel_on_irq_exit, kernel_on_softirq;
kernel_handler_fn kernel_on_call_entry, kernel_on_call_exit;
kernel_handler_fn kernel_on_dump_start, kernel_on_dumped_descriptor;
kernel_handler_fn kernel_on_pages, kernel_on_issue, kernel_on_completion, kernel_on_remap, kernel_on_merge,
    kernel_on_split, kernel_on_dumped_disk, kernel_on_packet;

/* Makes it if it is new. NULL for the idle task, for TL_NONE, and without memory. */
kernel_thread *kernel_thread_of(kernel_model *model, int64_t tid);
kernel_thread *kernel_new_thread(kernel_model *model, int64_t tid);
void kernel_name_thread(kernel_model *model, kernel_thread *thread, tl_value name);
/* A thread that runs a new program takes its leader's tid, and goes on as the result. */
kernel_thread *kernel_take_over(const kernel_event *event, kernel_thread *thread, int64_t tid);

/* Ends the time of whatever is on the CPU, and leaves that unknown. */
void kernel_lose_cpu(kernel_model *model, kernel_cpu *cpu, int64_t ts);
void kernel_put_on_cpu(kernel_model *model, kernel_cpu *cpu, kernel_thread *thread, int64_t ts, bool is_cut);
void kernel_finish_scheduling(kernel_model *model);

/* Both count what was in progress. */
void kernel_forget_interrupts(kernel_model *model, kernel_cpu *cpu, kernel_problem problem);
void kernel_drop_call(kernel_model *model, kernel_thread *thread);

void kernel_share_files(kernel_model *model, kernel_thread *thread, kernel_thread *other);
void kernel_copy_files(kernel_model *model, kernel_thread *thread, kernel_thread *parent);
void kernel_use_dumped_files(kernel_model *model, kernel_thread *thread, uint64_t address);
void kernel_close_on_exec(kernel_model *model, kernel_thread *thread);
void kernel_release_files(kernel_files **files);
void kernel_forget_dumped_files(kernel_model *model);
/* A descriptor that is not known, or no longer trusted, is named by its number. NULL for one below 0. */
kernel_descriptor *kernel_descriptor_of(const kernel_event *event, kernel_thread *thread, int64_t number);
/* NULL unless it is in the table. */
kernel_descriptor *kernel_find_descriptor(const kernel_thread *thread, int64_t number);
void kernel_open(const kernel_event *event, kernel_thread *thread, int64_t number, kernel_file file,
                 bool closes_on_exec);
void kernel_close_range(kernel_thread *thread, int64_t first, int64_t last, bool only_on_exec);
kernel_file kernel_unnamed_file(kernel_model *model, const kernel_thread *thread, int64_t number);
kernel_file kernel_file_at(const kernel_model *model, tl_string_id path);

/* The thread's call has begun, and has returned. */
void kernel_begin_io(const kernel_event *event, kernel_thread *thread);
void kernel_end_io(const kernel_event *event, kernel_thread *thread, kernel_operation *operation);
/* The thread sends a packet, so what it is writing to is likely a network socket. */
void kernel_note_transmission(kernel_thread *thread);

/* Reads up to `most` whole numbers from a JSON array, and gives how many. */
size_t kernel_read_numbers(tl_value array, int64_t *numbers, size_t most);
/* Interns the model's scratch text, and empties it. */
tl_string_id kernel_intern_scratch(kernel_model *model);

static inline int64_t kernel_number(const kernel_event *event, size_t index) {
    tl_value value = event->values[index];
    return value.type == TL_INT || value.type == TL_UINT ? value.i : TL_NONE;
}

static inline tl_string_id kernel_text(kernel_model *model, tl_value value) {
    return value.type == TL_TEXT ? tl_intern(model->strings, tl_value_text(value)) : 0;
}

/* Passes on an allocation, and stops the model if it failed. */
static inline void *kernel_need(kernel_model *model, void *allocation) {
    model->is_stopped |= !allocation;
    return allocation;
}

/* The thread that caused the event, or NULL. */
static inline kernel_thread *kernel_actor(const kernel_event *event) {
    kernel_thread *current = event->cpu->current;
    int64_t tid = kernel_number(event, 0);
    return tid < 0 || tid > INT32_MAX || (current && current->tid == tid)
               ? current
               : kernel_thread_of(event->model, tid);
}

static inline kernel_stamp kernel_now(const kernel_event *event) {
    return (kernel_stamp){event->ts, event->model->gaps, event->cpu->current ? event->cpu->run : 0};
}

/* While one CPU's events are missing, any thread may have run there, except one that stayed on another. */
static inline bool kernel_trusts(const kernel_model *model, const kernel_cpu *cpu, kernel_stamp stamp) {
    return (stamp.gaps == model->gaps && stamp.ts >= model->blind_until_ns) || (cpu && stamp.run == cpu->run);
}

static inline bool kernel_wants(const kernel_model *model, kernel_kind kind) {
    return model->classes->wanted & KERNEL_BIT(kind);
}

static inline kernel_operation kernel_operation_of(kernel_kind kind, int64_t begin_ns, int64_t end_ns,
                                                   const kernel_cpu *cpu, const kernel_thread *thread) {
    int64_t dur;
    return (kernel_operation){.ts = begin_ns,
                              .dur = __builtin_sub_overflow(end_ns, begin_ns, &dur) ? -1 : dur,
                              .number = TL_NONE,
                              .amount = TL_NONE,
                              .result = TL_NONE,
                              .thread = thread ? thread->id : 0,
                              .cpu = cpu ? cpu->number : -1,
                              .kind = (uint8_t)kind,
                              .action = KERNEL_NO_ACTION};
}

static inline void kernel_emit(kernel_model *model, const kernel_operation *operation) {
    if (!kernel_wants(model, operation->kind))
        return;
    if (TL_UNLIKELY(operation->dur < 0))
        model->problems[KERNEL_OUT_OF_ORDER]++;
    else if (model->observe)
        model->observe(model->context, operation);
}
