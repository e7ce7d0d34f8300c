/* A launch's operator is the innermost span around it on its thread. That is what PyTorch's "External id"
 * names, and it needs no such id. Work then meets its launch by their correlation. */
#include "analyses/gpu/report.h"

#include <stdlib.h>

typedef struct {
    int64_t end_ns;
    tl_string_id name;
} open_span;

typedef TL_ARRAY(open_span) span_stack;

static bool add_step(const gpu_report *report, const gpu_host_span *span, int64_t ts) {
    tl_slice name = tl_pool_text(report->run->pool, span->name);
    const char *mark = memrchr(name.data, '#', name.length);
    tl_value number = mark ? tl_parse_number(tl_slice_between(mark + 1, tl_slice_end(name))) : tl_null();
    gpu_step step = {ts, span->dur, number.type == TL_INT ? number.i : TL_NONE};
    gpu_profile *profile = gpu_profile_of(report, span->source);
    return tl_array_push(&profile->steps, step);
}

/* A span that the new one outlasts can never be the innermost again. */
static bool open_operator(span_stack *stack, open_span span) {
    while (stack->count && stack->items[stack->count - 1].end_ns <= span.end_ns)
        stack->count--;
    return tl_array_push(stack, span);
}

static bool add_launch(gpu_report *report, span_stack *stack, const gpu_host_span *span, int64_t ts,
                       tl_error *error) {
    while (stack->count && stack->items[stack->count - 1].end_ns < ts)
        stack->count--;
    size_t depth = stack->count;
    depth -= depth && span->dur && stack->items[depth - 1].end_ns == ts;
    gpu_work launch = {GPU_LAUNCH,
                       {ts, span->dur, span->position, span->name, depth ? stack->items[depth - 1].name : 0}};
    tl_sort_key key = {span->source, (uint64_t)span->correlation};
    return tl_sorter_put(report->records.by_correlation, key, &launch, offsetof(gpu_work, ts), error);
}

static bool find_operators(gpu_report *report, tl_error *error) {
    span_stack stack = {0};
    uint64_t thread = 0;
    bool ok;
    const void *record;
    for (tl_sort_key key;
         (ok = tl_sorter_next(report->records.host_spans, &record, &key, error)) && record;) {
        const gpu_host_span *span = record;
        int64_t ts = tl_sorted_number(key.minor);
        stack.count = key.major == thread ? stack.count : 0;
        thread = key.major;
        if (span->role == GPU_LAUNCH)
            ok = add_launch(report, &stack, span, ts, error);
        else if (span->role == GPU_STEP)
            ok = add_step(report, span, ts) || tl_out_of_memory(error);
        else
            ok = open_operator(&stack, (open_span){ts + span->dur, span->name}) || tl_out_of_memory(error);
        if (!ok)
            break;
    }
    free(stack.items);
    return ok;
}

static int by_start(const void *left, const void *right) {
    const gpu_step *a = left;
    const gpu_step *b = right;
    return a->ts != b->ts     ? TL_ORDER(a->ts, b->ts)
           : a->dur != b->dur ? TL_ORDER(a->dur, b->dur)
                              : TL_ORDER(a->number, b->number);
}

static void number_steps(gpu_profile *profile) {
    if (profile->steps.count)
        qsort(profile->steps.items, profile->steps.count, sizeof(gpu_step), by_start);
    for (size_t i = 0; i < profile->steps.count; i++)
        if (profile->steps.items[i].number == TL_NONE)
            profile->steps.items[i].number = (int64_t)i;
}

static int shorter_first(const void *left, const void *right, const void *context) {
    (void)context;
    const gpu_work *a = left;
    const gpu_work *b = right;
    return a->dur != b->dur ? TL_ORDER(a->dur, b->dur) : TL_ORDER(a->position, b->position);
}

/* A graph's launch has many kernels. Joined profiles repeat a correlation, and work then takes the latest
 * launch before it. It takes the first if there is none, since the two clocks are not quite the same. */
static bool join_work(gpu_report *report, tl_error *error) {
    TL_ARRAY(gpu_launch) launches = {0};
    size_t chosen = 0;
    size_t unused = 0; /* the first launch that has no work yet */
    tl_sort_key previous = {0};
    bool ok;
    const void *record;
    for (tl_sort_key key;
         (ok = tl_sorter_next(report->records.by_correlation, &record, &key, error)) && record;) {
        if (key.major != previous.major || key.minor != previous.minor)
            launches.count = chosen = unused = 0;
        previous = key;
        const gpu_work *next = record;
        if (next->role == GPU_LAUNCH) {
            ok = tl_array_push(&launches, next->launch) || tl_out_of_memory(error);
        } else {
            gpu_work work = *next;
            while (chosen + 1 < launches.count && launches.items[chosen + 1].ts <= work.ts)
                chosen++;
            work.launch = launches.count ? launches.items[chosen] : work.launch;
            work.is_first = chosen >= unused;
            unused = chosen + 1;
            report->unlaunched += !launches.count;
            ok = tl_sorter_put(report->by_time, (tl_sort_key){key.major, tl_sort_word(work.ts)}, &work,
                               sizeof work, error);
        }
        if (!ok)
            break;
    }
    free(launches.items);
    return ok;
}

bool gpu_find_launches(gpu_report *report, tl_error *error) {
    if (!find_operators(report, error))
        return false;
    tl_sorter_free(report->records.host_spans);
    report->records.host_spans = NULL;
    for (size_t i = 0; i < report->profiles.count; i++)
        number_steps(&report->profiles.items[i]);
    report->by_time = tl_sorter_new(&(tl_sort_order){shorter_first, NULL, report->run->memory / 4});
    if (!report->by_time)
        return tl_out_of_memory(error);
    bool ok = join_work(report, error);
    tl_sorter_free(report->records.by_correlation);
    report->records.by_correlation = NULL;
    return ok;
}
