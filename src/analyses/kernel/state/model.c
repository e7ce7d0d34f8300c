#include "analyses/kernel/state/handlers.h"

#include <stdlib.h>

enum { ROWS_AHEAD = 16 };

bool kernel_model_start(kernel_model *model, const kernel_classes *classes) {
    *model = (kernel_model){.classes = classes,
                            .strings = tl_string_cache_new(classes->pool),
                            .tids = tl_map_make(1, sizeof(kernel_thread *)),
                            .dumped_files = tl_map_make(1, sizeof(kernel_files *)),
                            .numbered_calls = tl_map_make(2, sizeof(uint64_t)),
                            .requests = tl_map_make(2, sizeof(kernel_request)),
                            .remaps = tl_map_make(2, sizeof(int64_t)),
                            .disk_names = tl_map_make(1, sizeof(tl_string_id)),
                            .irq_names = tl_map_make(2, sizeof(kernel_irq_line)),
                            .first_ns = INT64_MAX,
                            .last_ns = INT64_MIN,
                            .shared_first_ns = INT64_MIN,
                            .shared_last_ns = INT64_MAX,
                            .blind_until_ns = INT64_MIN};
    return model->strings;
}

void kernel_model_free(kernel_model *model) {
    kernel_forget_dumped_files(model);
    for (size_t i = 0; i < model->threads.count; i++) {
        kernel_release_files(&model->threads.items[i]->files);
        free(model->threads.items[i]);
    }
    for (size_t i = 0; i < model->cpus.count; i++)
        free(model->cpus.items[i]);
    free(model->threads.items);
    free(model->cpus.items);
    free(model->strings);
    tl_buffer_free(&model->scratch);
    tl_map *maps[] = {&model->tids,   &model->numbered_calls, &model->requests,
                      &model->remaps, &model->disk_names,     &model->irq_names};
    for (size_t i = 0; i < TL_COUNT(maps); i++)
        tl_map_free(maps[i]);
    *model = (kernel_model){0};
}

tl_string_id kernel_intern_scratch(kernel_model *model) {
    model->is_stopped |= model->scratch.failed;
    tl_string_id id = tl_pool_intern(model->classes->pool, tl_buffer_slice(&model->scratch));
    model->scratch.length = 0;
    return id;
}

/* The text has a terminator. */
size_t kernel_read_numbers(tl_value array, int64_t *numbers, size_t most) {
    size_t count = 0;
    const char *at = array.type == TL_JSON && array.text[0] == '[' ? array.text : "";
    for (char *end; count < most && (*at == '[' || *at == ','); at = end) {
        numbers[count] = (int64_t)strtoull(at + 1, &end, 10);
        count += end > at + 1;
    }
    return count;
}

static kernel_cpu *cpu_of(kernel_model *model, int64_t number) {
    if (TL_LIKELY((uint64_t)number < model->cpus.count && model->cpus.items[number]))
        return model->cpus.items[number];
    if ((uint64_t)number >= KERNEL_MOST_CPUS)
        return NULL;
    while (model->cpus.count <= (size_t)number)
        if (!tl_array_push(&model->cpus, NULL))
            return kernel_need(model, NULL);
    kernel_cpu *cpu = model->cpus.items[number] = kernel_need(model, calloc(1, sizeof *cpu));
    if (cpu) {
        cpu->number = (int32_t)number;
        cpu->run = ++model->runs;
        cpu->since_ns = cpu->begin_ns = cpu->last_event_ns = TL_NONE;
        cpu->end_ns = INT64_MAX;
    }
    return cpu;
}

/* A stream that names no CPU may have lost events of any. */
static void enter_gap(kernel_model *model, const kernel_cpu *only, int64_t ts, int64_t until_ns) {
    model->gaps++;
    model->blind_until_ns = TL_MAX(model->blind_until_ns, until_ns);
    for (size_t i = 0; i < model->cpus.count; i++) {
        kernel_cpu *cpu = model->cpus.items[i];
        if (!cpu || (only && cpu != only))
            continue;
        kernel_lose_cpu(model, cpu, ts);
        kernel_forget_interrupts(model, cpu, KERNEL_DOUBTED);
    }
}

/* Only LTTng's packets say when it was recording. Other writers' end at their events. */
static void read_mark(const kernel_event *event) {
    kernel_model *model = event->model;
    kernel_cpu *cpu = event->cpu;
    bool tells_cover = cpu && strstr(model->classes->source->reading.tracer, "lttng");
    switch (event->code) {
    case TL_STREAM_FIRST: model->first_ns = TL_MIN(model->first_ns, event->ts); break;
    case TL_STREAM_LAST:
        model->last_ns = TL_MAX(model->last_ns, event->ts);
        if (cpu && !tells_cover)
            cpu->last_event_ns = event->ts;
        break;
    case TL_STREAM_GAP: enter_gap(model, cpu, event->ts, kernel_number(event, 0)); break;
    default:
        if (tells_cover && event->code == TL_STREAM_BEGIN) {
            cpu->begin_ns = TL_MAX(cpu->begin_ns, event->ts);
            model->shared_first_ns = TL_MAX(model->shared_first_ns, event->ts);
        } else if (tells_cover) {
            cpu->end_ns = TL_MIN(cpu->end_ns, event->ts);
            model->shared_last_ns = TL_MIN(model->shared_last_ns, event->ts);
        }
    }
}

void kernel_model_feed(kernel_model *model, const tl_batch *batch, size_t row) {
    static kernel_handler_fn *const handlers[KERNEL_EVENT_COUNT] = {
        [KERNEL_EVENT_SWITCH] = kernel_on_switch,
        [KERNEL_EVENT_WAKEUP] = kernel_on_wakeup,
        [KERNEL_EVENT_FIRST_WAKEUP] = kernel_on_wakeup,
        [KERNEL_EVENT_MIGRATION] = kernel_on_migration,
        [KERNEL_EVENT_PRIORITY] = kernel_on_priority,
        [KERNEL_EVENT_FORK] = kernel_on_fork,
        [KERNEL_EVENT_EXEC] = kernel_on_exec,
        [KERNEL_EVENT_EXIT] = kernel_on_exit,
        [KERNEL_EVENT_REAP] = kernel_on_reap,
        [KERNEL_EVENT_RENAME] = kernel_on_rename,
        [KERNEL_EVENT_DUMP_START] = kernel_on_dump_start,
        [KERNEL_EVENT_DUMPED_THREAD] = kernel_on_dumped_thread,
        [KERNEL_EVENT_DUMPED_DESCRIPTOR] = kernel_on_dumped_descriptor,
        [KERNEL_EVENT_DUMPED_DISK] = kernel_on_dumped_disk,
        [KERNEL_EVENT_ALLOCATION] = kernel_on_pages,
        [KERNEL_EVENT_RELEASE] = kernel_on_pages,
        [KERNEL_EVENT_IRQ_ENTRY] = kernel_on_irq_entry,
        [KERNEL_EVENT_IRQ_EXIT] = kernel_on_irq_exit,
        [KERNEL_EVENT_SOFTIRQ_RAISE] = kernel_on_softirq,
        [KERNEL_EVENT_SOFTIRQ_ENTRY] = kernel_on_softirq,
        [KERNEL_EVENT_SOFTIRQ_EXIT] = kernel_on_softirq,
        [KERNEL_EVENT_CALL_ENTRY] = kernel_on_call_entry,
        [KERNEL_EVENT_CALL_EXIT] = kernel_on_call_exit,
        [KERNEL_EVENT_ISSUE] = kernel_on_issue,
        [KERNEL_EVENT_COMPLETION] = kernel_on_completion,
        [KERNEL_EVENT_REMAP] = kernel_on_remap,
        [KERNEL_EVENT_BACK_MERGE] = kernel_on_merge,
        [KERNEL_EVENT_FRONT_MERGE] = kernel_on_merge,
        [KERNEL_EVENT_SPLIT] = kernel_on_split,
        [KERNEL_EVENT_TRANSMISSION] = kernel_on_packet,
        [KERNEL_EVENT_RECEPTION] = kernel_on_packet,
    };
    /* Another core has written the batch, and the streams take turns too often for the hardware to see ahead.
     */
    size_t ahead = TL_MIN(row + ROWS_AHEAD, batch->count - 1);
    __builtin_prefetch(tl_batch_values(batch, ahead));
    __builtin_prefetch(tl_batch_values(batch, ahead) + KERNEL_VALUES / 2);
    __builtin_prefetch(&batch->ts[ahead]);
    __builtin_prefetch(&batch->code[ahead]);
    __builtin_prefetch(&batch->cpu[ahead]);
    kernel_event event = {model, cpu_of(model, batch->cpu[row]), batch->ts[row], batch->code[row],
                          tl_batch_values(batch, row)};
    if (event.code < TL_FIRST_CODE)
        read_mark(&event);
    else if (event.cpu)
        handlers[kernel_kind_of(event.code)](&event);
    else
        model->problems[KERNEL_MALFORMED]++;
}

void kernel_model_finish(kernel_model *model) {
    if (model->first_ns > model->last_ns)
        return;
    kernel_finish_scheduling(model);
    for (size_t i = 0; i < model->cpus.count; i++)
        if (model->cpus.items[i])
            kernel_forget_interrupts(model, model->cpus.items[i], KERNEL_HALF_IRQ);
    for (size_t i = 0; i < model->threads.count; i++)
        kernel_drop_call(model, model->threads.items[i]);
    model->problems[KERNEL_HALF_REQUEST] += model->requests.count;
}

void kernel_model_add_notices(const kernel_model *model, const char *path, tl_notices *notices) {
    static const struct {
        tl_notice_kind kind;
        const char *message;
    } texts[KERNEL_PROBLEM_COUNT] = {
        [KERNEL_DOUBTED] = {TL_NOTICE_LOST, "an operation spans lost events, and is left out"},
        [KERNEL_FORGOTTEN] = {TL_NOTICE_LOST,
                              "a descriptor may have changed among lost events, and is shown by its number"},
        [KERNEL_BLIND_CPU] = {TL_NOTICE_LOST,
                              "after lost events, a CPU's time goes to no thread until its next switch"},
        [KERNEL_MISSED_SWITCH] =
            {TL_NOTICE_UNKNOWN,
             "a switch is not from the thread that was running; the time before it goes to no thread"},
        [KERNEL_OUT_OF_ORDER] = {TL_NOTICE_UNKNOWN, "an operation ends before it begins, and is left out"},
        [KERNEL_MALFORMED] = {TL_NOTICE_UNKNOWN,
                              "an event lacks its CPU or a field that it should have, and is left out"},
        [KERNEL_UNOWNED_CALL] = {TL_NOTICE_UNKNOWN,
                                 "a system call began while its CPU's thread was not known, and is left out"},
        [KERNEL_HALF_CALL] = {TL_NOTICE_UNFINISHED,
                              "a system call's entry or exit is not in the trace; it is left out"},
        [KERNEL_HALF_IRQ] = {TL_NOTICE_UNFINISHED,
                             "an interrupt's entry or exit is not in the trace; it is left out"},
        [KERNEL_HALF_REQUEST] = {TL_NOTICE_UNFINISHED,
                                 "a block request's issue or completion is not in the trace; it is left out"},
        [KERNEL_UNSIZED_IO] =
            {TL_NOTICE_UNKNOWN,
             "a call moves bytes that the trace does not count: sendmmsg, recvmmsg, socketcall, io_submit or io_uring_enter"},
        [KERNEL_STILL_CPU] = {TL_NOTICE_UNKNOWN, "a CPU never switches, so what runs there is not known"},
    };
    for (size_t i = 0; i < KERNEL_PROBLEM_COUNT; i++)
        tl_notices_add(notices, texts[i].kind, path, TL_NO_OFFSET, model->problems[i], texts[i].message);
}
