#include "analyses/kernel/state/handlers.h"

/* Enough for the handlers that share any real line. */
enum { LONGEST_JOINED_NAME = 256 };

void kernel_forget_interrupts(kernel_model *model, kernel_cpu *cpu, kernel_problem problem) {
    model->problems[problem] += cpu->depth;
    cpu->depth = 0;
    for (size_t i = 0; i < KERNEL_SOFTIRQS; i++) {
        model->problems[problem] += cpu->softirqs[i].is_running;
        cpu->softirqs[i] = (kernel_softirq){0};
    }
}

static kernel_irq_line *line_of(kernel_model *model, kernel_kind kind, int64_t number) {
    return kernel_need(model, tl_map_put(&model->irq_names, (uint64_t[]){kind, (uint64_t)number}));
}

tl_string_id kernel_irq_name(kernel_model *model, kernel_kind kind, int64_t number) {
    kernel_irq_line *line = line_of(model, kind, number);
    if (line && !line->all && kind == KERNEL_SOFT_IRQ) {
        tl_buffer_add(
            &model->scratch,
            kernel_word_at("HI TIMER NET_TX NET_RX BLOCK BLOCK_IOPOLL TASKLET SCHED HRTIMER RCU", number));
        line->all = kernel_intern_scratch(model);
    }
    return line ? line->all : 0;
}

static void join_name(kernel_model *model, int64_t number, tl_string_id name) {
    kernel_irq_line *line = line_of(model, KERNEL_HARD_IRQ, number);
    if (!line || !name || line->latest == name)
        return;
    line->latest = name;
    tl_slice all = tl_pool_text(model->classes->pool, line->all);
    tl_slice added = tl_pool_text(model->classes->pool, name);
    for (const char *at = all.data; added.length && (at = strstr(at, added.data)); at++)
        if ((at == all.data || at[-1] == ' ') && (!at[added.length] || at[added.length] == ','))
            return;
    if (all.length > LONGEST_JOINED_NAME)
        return;
    tl_buffer_printf(&model->scratch, "%s%s%s", all.data, all.length ? ", " : "", added.data);
    line->all = kernel_intern_scratch(model);
}

/* A handler may interrupt another, but never one of its own line. */
void kernel_on_irq_entry(const kernel_event *event) {
    kernel_cpu *cpu = event->cpu;
    kernel_handler entered = {event->ts, kernel_number(event, 1),
                              kernel_text(event->model, event->values[2])};
    size_t depth = 0;
    while (depth < cpu->depth && depth + 1 < KERNEL_IRQ_DEPTH &&
           cpu->handlers[depth].number != entered.number)
        depth++;
    event->model->problems[KERNEL_HALF_IRQ] += cpu->depth - depth;
    cpu->handlers[depth] = entered;
    cpu->depth = depth + 1;
    join_name(event->model, entered.number, entered.name);
}

void kernel_on_irq_exit(const kernel_event *event) {
    kernel_cpu *cpu = event->cpu;
    size_t depth = cpu->depth;
    while (depth && cpu->handlers[depth - 1].number != kernel_number(event, 1))
        depth--;
    event->model->problems[KERNEL_HALF_IRQ] += depth ? cpu->depth - depth : 1;
    if (!depth)
        return;
    cpu->depth = depth - 1;
    const kernel_handler *handler = &cpu->handlers[cpu->depth];
    kernel_operation irq =
        kernel_operation_of(KERNEL_HARD_IRQ, handler->ts, event->ts, cpu, kernel_actor(event));
    irq.number = handler->number;
    irq.name = handler->name;
    irq.result = kernel_number(event, 2);
    kernel_emit(event->model, &irq);
}

/* Each vector has its own state, since real-time kernels let one preempt another. */
void kernel_on_softirq(const kernel_event *event) {
    kernel_model *model = event->model;
    int64_t vector = kernel_number(event, 1);
    if ((uint64_t)vector >= KERNEL_SOFTIRQS) {
        model->problems[KERNEL_MALFORMED]++;
        return;
    }
    kernel_softirq *state = &event->cpu->softirqs[vector];
    if (kernel_kind_of(event->code) == KERNEL_EVENT_SOFTIRQ_RAISE) {
        state->raised_ns = state->is_raised ? state->raised_ns : event->ts;
        state->is_raised = true;
    } else if (kernel_kind_of(event->code) == KERNEL_EVENT_SOFTIRQ_ENTRY) {
        int64_t latency = kernel_operation_of(KERNEL_SOFT_IRQ, state->raised_ns, event->ts, NULL, NULL).dur;
        model->problems[KERNEL_HALF_IRQ] += state->is_running;
        *state = (kernel_softirq){.is_running = true,
                                  .entered_ns = event->ts,
                                  .latency_ns = state->is_raised && latency >= 0 ? latency : TL_NONE};
    } else if (state->is_running) {
        kernel_operation irq = kernel_operation_of(KERNEL_SOFT_IRQ, state->entered_ns, event->ts, event->cpu,
                                                   kernel_actor(event));
        irq.number = vector;
        irq.name = kernel_irq_name(model, KERNEL_SOFT_IRQ, vector);
        irq.amount = state->latency_ns;
        state->is_running = false;
        kernel_emit(model, &irq);
    } else {
        model->problems[KERNEL_HALF_IRQ]++;
    }
}
