/* Who runs on each CPU, and who waits for one. */
#include "analyses/kernel/state/handlers.h"

/* LTTng's priorities are the kernel's less this. A state's higher bits only mark a preemption. */
enum { PRIORITY_SHIFT = 100, SLEEPING_STATES = 0xFF };

static void emit_stretch(kernel_model *model, const kernel_cpu *cpu, int64_t end_ns, bool is_cut) {
    int64_t begin_ns = cpu->since_ns == TL_NONE ? TL_MIN(model->first_ns, end_ns) : cpu->since_ns;
    if (cpu->is_known && !cpu->current)
        return;
    kernel_operation run =
        kernel_operation_of(cpu->is_known ? KERNEL_RUN : KERNEL_BLIND, begin_ns, end_ns, cpu, cpu->current);
    run.is_cut = is_cut || cpu->is_cut;
    run.number = cpu->current ? cpu->current->priority : TL_NONE;
    kernel_emit(model, &run);
}

static void leave(kernel_model *model, kernel_cpu *cpu, int64_t ts, bool is_cut) {
    emit_stretch(model, cpu, ts, is_cut);
    if (cpu->current)
        cpu->current->running_on = NULL;
    cpu->current = NULL;
    cpu->since_ns = ts;
    cpu->is_cut = is_cut;
    cpu->is_known = false;
}

void kernel_lose_cpu(kernel_model *model, kernel_cpu *cpu, int64_t ts) {
    model->problems[KERNEL_BLIND_CPU] += cpu->is_known && kernel_wants(model, KERNEL_RUN);
    leave(model, cpu, cpu->since_ns == TL_NONE ? ts : TL_MAX(ts, cpu->since_ns), true);
    cpu->run = ++model->runs;
}

/* Some switch was not recorded, so how long the thread stayed is not known. */
static void disown(kernel_model *model, kernel_cpu *cpu) {
    model->problems[KERNEL_MISSED_SWITCH]++;
    if (cpu->current)
        cpu->current->running_on = NULL;
    cpu->current = NULL;
    cpu->is_known = false;
    cpu->run = ++model->runs;
}

/* A CPU whose stream has ended just stops knowing. perf goes from CPU to CPU, and stops each in turn. */
static void take_from_other_cpu(kernel_model *model, kernel_cpu *other, int64_t ts) {
    int64_t end_ns = other->last_event_ns == TL_NONE ? other->end_ns : other->last_event_ns;
    if (end_ns < ts)
        leave(model, other, TL_MAX(end_ns, other->since_ns), true);
    else
        disown(model, other);
}

void kernel_put_on_cpu(kernel_model *model, kernel_cpu *cpu, kernel_thread *thread, int64_t ts, bool is_cut) {
    leave(model, cpu, ts, is_cut);
    if (thread && thread->running_on)
        take_from_other_cpu(model, thread->running_on, ts);
    cpu->current = thread;
    cpu->is_known = true;
    if (thread)
        thread->running_on = cpu;
}

static void set_priority(const kernel_event *event, kernel_thread *thread, size_t field) {
    int64_t priority = kernel_number(event, field);
    if (thread && priority != TL_NONE)
        thread->priority = priority - (event->code & KERNEL_FROM_PERF ? PRIORITY_SHIFT : 0);
}

static void end_wait(const kernel_event *event, kernel_thread *thread, kernel_kind kind,
                     kernel_stamp *since) {
    kernel_model *model = event->model;
    if (since->ts == TL_NONE || !kernel_wants(model, kind))
        return;
    kernel_operation wait = kernel_operation_of(kind, since->ts, event->ts, event->cpu, thread);
    wait.number = thread->priority;
    wait.result = thread->next_cpu < 0 ? TL_NONE : thread->next_cpu;
    wait.is_preempted = kind == KERNEL_WAIT && thread->was_preempted;
    wait.waker = wait.is_preempted ? 0 : thread->waker;
    if (kernel_trusts(model, NULL, *since))
        kernel_emit(model, &wait);
    else
        model->problems[KERNEL_DOUBTED] += kind == KERNEL_WAIT;
    since->ts = TL_NONE;
}

/* The first thread to leave a CPU has run there since its stream began, unless it was seen elsewhere. */
static void assume_first_thread(const kernel_event *event, kernel_thread *thread) {
    kernel_cpu *cpu = event->cpu;
    int64_t begin_ns = TL_MIN(TL_MAX(event->model->first_ns, cpu->begin_ns), event->ts);
    if (thread && thread->has_run)
        begin_ns = event->ts;
    kernel_put_on_cpu(event->model, cpu, thread, begin_ns, true);
}

static bool has_replaced_leader(kernel_model *model, const kernel_thread *thread, int64_t tid) {
    const kernel_thread *leader = thread->pid == tid ? kernel_thread_of(model, tid) : NULL;
    return leader && leader->has_exited;
}

/* During an exec by another thread than the leader, the two swap their tids before any event says so. */
static kernel_thread *leaving_thread(const kernel_event *event, int64_t tid) {
    kernel_model *model = event->model;
    kernel_cpu *cpu = event->cpu;
    kernel_thread *current = cpu->current;
    if (cpu->is_known && tid == (current ? current->tid : 0))
        return current;
    if (current && current->has_exited && current->pid == current->tid)
        return current;
    if (current && has_replaced_leader(model, current, tid))
        return kernel_take_over(event, current, tid);
    if (cpu->is_known)
        disown(model, cpu);
    kernel_thread *thread = kernel_thread_of(model, tid);
    if (cpu->since_ns == TL_NONE)
        assume_first_thread(event, thread);
    return thread;
}

void kernel_on_switch(const kernel_event *event) {
    enum { PREVIOUS = 1, NEXT, PREVIOUS_NAME, NEXT_NAME, PREVIOUS_PRIORITY, NEXT_PRIORITY, STATE };
    kernel_model *model = event->model;
    if (kernel_number(event, PREVIOUS) == TL_NONE || kernel_number(event, NEXT) == TL_NONE) {
        model->problems[KERNEL_MALFORMED]++;
        return;
    }
    kernel_thread *previous = leaving_thread(event, kernel_number(event, PREVIOUS));
    kernel_thread *next = kernel_thread_of(model, kernel_number(event, NEXT));
    kernel_name_thread(model, previous, event->values[PREVIOUS_NAME]);
    kernel_name_thread(model, next, event->values[NEXT_NAME]);
    set_priority(event, previous, PREVIOUS_PRIORITY);
    set_priority(event, next, NEXT_PRIORITY);
    kernel_put_on_cpu(model, event->cpu, next, event->ts, false);
    event->cpu->run = ++model->runs;
    if (previous) {
        int64_t state = kernel_number(event, STATE);
        previous->has_run = true;
        previous->was_preempted = state != TL_NONE && !(state & SLEEPING_STATES);
        previous->waiting = (kernel_stamp){previous->was_preempted ? event->ts : TL_NONE, model->gaps};
        previous->woken.ts = TL_NONE;
        previous->next_cpu = event->cpu->number;
    }
    if (next) {
        next->has_run = true;
        end_wait(event, next, KERNEL_WAKEUP, &next->woken);
        end_wait(event, next, KERNEL_WAIT, &next->waiting);
    }
}

/* These events give a thread, a number and a name. */
static kernel_thread *subject_of(const kernel_event *event) {
    kernel_thread *thread = kernel_thread_of(event->model, kernel_number(event, 1));
    if (thread && thread->has_exited && kernel_kind_of(event->code) == KERNEL_EVENT_FIRST_WAKEUP)
        thread = kernel_new_thread(event->model, thread->tid);
    if (thread && !thread->name)
        kernel_name_thread(event->model, thread, event->values[3]);
    return thread;
}

static int32_t cpu_number(const kernel_event *event) {
    int64_t number = kernel_number(event, 2);
    return number >= 0 && number < KERNEL_MOST_CPUS ? (int32_t)number : -1;
}

/* The thread may have run since, unseen: in a gap, or on a CPU whose stream had not begun. */
static bool may_be_over(const kernel_model *model, kernel_stamp since) {
    return since.ts == TL_NONE || since.gaps != model->gaps || since.ts < model->shared_first_ns;
}

/* A wait that may be over likely is, since its thread is woken again. */
void kernel_on_wakeup(const kernel_event *event) {
    kernel_model *model = event->model;
    kernel_thread *thread = subject_of(event);
    if (!thread || thread->running_on)
        return;
    kernel_stamp now = {event->ts, model->gaps};
    thread->next_cpu = cpu_number(event);
    if (may_be_over(model, thread->woken)) {
        const kernel_thread *waker = kernel_actor(event);
        thread->woken = now;
        thread->waker = waker ? waker->id : 0;
    }
    if (may_be_over(model, thread->waiting)) {
        model->problems[KERNEL_DOUBTED] += thread->waiting.ts != TL_NONE &&
                                           thread->waiting.gaps != model->gaps &&
                                           kernel_wants(model, KERNEL_WAIT);
        thread->waiting = now;
        thread->was_preempted = false;
    }
}

void kernel_on_migration(const kernel_event *event) {
    kernel_thread *thread = subject_of(event);
    if (!thread)
        return;
    kernel_operation move = kernel_operation_of(KERNEL_MIGRATION, event->ts, event->ts, NULL, thread);
    move.cpu = thread->next_cpu = cpu_number(event);
    kernel_emit(event->model, &move);
}

void kernel_on_priority(const kernel_event *event) {
    kernel_thread *thread = subject_of(event);
    if (!thread)
        return;
    set_priority(event, thread, 2);
    kernel_operation change = kernel_operation_of(KERNEL_PRIORITY, event->ts, event->ts, event->cpu, thread);
    change.number = thread->priority;
    kernel_emit(event->model, &change);
}

/* Only a CPU that is watched to the end shows that the thread never got there. */
static void end_last_wait(kernel_model *model, const kernel_thread *thread) {
    const kernel_cpu *cpu =
        (size_t)thread->next_cpu < model->cpus.count ? model->cpus.items[thread->next_cpu] : NULL;
    if (may_be_over(model, thread->waiting) || thread->running_on || !cpu || !cpu->is_known ||
        !kernel_trusts(model, NULL, thread->waiting))
        return;
    int64_t end_ns = TL_MAX(TL_MIN(cpu->end_ns, model->last_ns), thread->waiting.ts);
    kernel_operation wait = kernel_operation_of(KERNEL_WAIT, thread->waiting.ts, end_ns, cpu, thread);
    wait.number = thread->priority;
    wait.is_preempted = thread->was_preempted;
    wait.is_cut = true;
    kernel_emit(model, &wait);
}

void kernel_finish_scheduling(kernel_model *model) {
    for (size_t i = 0; i < model->threads.count; i++)
        end_last_wait(model, model->threads.items[i]);
    for (size_t i = 0; i < model->cpus.count; i++) {
        kernel_cpu *cpu = model->cpus.items[i];
        if (!cpu)
            continue;
        model->problems[KERNEL_STILL_CPU] += cpu->since_ns == TL_NONE && kernel_wants(model, KERNEL_RUN);
        int64_t end_ns = TL_MAX(TL_MIN(cpu->end_ns, model->last_ns), cpu->since_ns);
        leave(model, cpu, end_ns, true);
        leave(model, cpu, TL_MAX(end_ns, model->last_ns), true);
        kernel_operation whole = kernel_operation_of(KERNEL_CPU, model->first_ns, model->last_ns, cpu, NULL);
        kernel_emit(model, &whole);
    }
}
