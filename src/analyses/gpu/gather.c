/* The fold. The selection chooses among the device's work; launches, operators and steps are all kept. */
#include "analyses/gpu/report.h"
#include "formats/json/decode.h"
#include "query/arguments.h"
#include "query/meanings.h"
#include "query/outcome.h"
#include "query/selection.h"

#include <stdlib.h>

enum { DEVICE, STREAM, CORRELATION, BYTES, CALL_STACK, ARGUMENTS };

/* Proton puts a stream's kernels on the thread of this number plus the stream's. */
enum { PROTON_STREAMS = 200000 };

typedef struct {
    const gpu_report *report;
    size_t columns[ARGUMENTS];
    tl_string_id mtia_cat;
} question;

typedef struct {
    const question *question;
    gpu_records records;
    /* The rest is working space. */
    tl_meanings roles;
    tl_buffer keep;
    tl_json_decoder json;
} state;

/* Of spans that start together, the outer comes first. */
static int outer_first(const void *left, const void *right, const void *context) {
    (void)context;
    const gpu_host_span *a = left;
    const gpu_host_span *b = right;
    if (a->dur != b->dur)
        return TL_ORDER(b->dur, a->dur);
    int order = TL_ORDER(a->role == GPU_LAUNCH, b->role == GPU_LAUNCH);
    return order ? order : TL_ORDER(a->position, b->position);
}

static int launches_first(const void *left, const void *right, const void *context) {
    (void)context;
    const gpu_work *a = left;
    const gpu_work *b = right;
    if (a->role != GPU_LAUNCH && b->role != GPU_LAUNCH)
        return TL_ORDER(a->ts, b->ts);
    if (a->role != b->role)
        return a->role == GPU_LAUNCH ? -1 : 1;
    return a->launch.ts != b->launch.ts ? TL_ORDER(a->launch.ts, b->launch.ts)
                                        : TL_ORDER(a->launch.position, b->launch.position);
}

static unsigned judge(const void *context, tl_slice cat, tl_slice name) {
    const gpu_report *report = context;
    gpu_role role = gpu_role_of(cat, name, report->step_pattern);
    return role < GPU_LAUNCH || report->needs_launches ? role : GPU_IGNORED;
}

static void free_state(void *self) {
    state *s = self;
    tl_sorter_free(s->records.host_spans);
    tl_sorter_free(s->records.by_correlation);
    tl_map_free(&s->roles.known);
    tl_buffer_free(&s->keep);
    tl_buffer_free(&s->json.string);
    free(s);
}

static void *make_state(const void *context) {
    state *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->question = context;
    s->roles.judge = judge;
    s->roles.context = s->question->report;
    size_t memory = tl_run_sort_memory(s->question->report->run) / 3;
    s->records.host_spans = tl_sorter_new(&(tl_sort_order){outer_first, NULL, memory});
    s->records.by_correlation = tl_sorter_new(&(tl_sort_order){launches_first, NULL, memory});
    if (s->records.host_spans && s->records.by_correlation)
        return s;
    free_state(s);
    return NULL;
}

static int64_t number_in(const state *s, const tl_batch *batch, size_t row, size_t argument) {
    return tl_whole_argument(tl_batch_values(batch, row)[s->question->columns[argument]]);
}

static bool add_host_span(state *s, const tl_batch *batch, size_t row, gpu_role role, tl_error *error) {
    gpu_host_span span = {batch->source->order, batch->dur[row], batch->position[row], batch->name[row],
                          role};
    span.correlation = role == GPU_LAUNCH ? number_in(s, batch, row, CORRELATION) : 0;
    if (span.dur == TL_NONE || span.correlation == TL_NONE)
        return true;
    uint64_t thread =
        tl_hash_mix(tl_hash_mix(tl_hash_mix(0, span.source), tl_track_hash(batch->pool, batch->pid[row])),
                    tl_track_hash(batch->pool, batch->tid[row]));
    return tl_sorter_put(s->records.host_spans, (tl_sort_key){thread, tl_sort_word(batch->ts[row])}, &span,
                         gpu_host_span_size(&span), error);
}

/* Proton's stack runs from ROOT to the kernel itself. */
static tl_string_id scope_of(state *s, tl_value stack) {
    tl_json_token scope = {TL_JSON_ABSENT};
    tl_json_token last = scope;
    size_t depth = 0;
    for (tl_json_items items = tl_json_items_of(tl_value_text(stack)); tl_json_next(&items); depth++) {
        scope = last;
        last = items.value;
    }
    return depth > 2 ? tl_pool_intern(s->question->report->run->pool, tl_json_text(&s->json, scope)) : 0;
}

static bool add_work(state *s, const tl_batch *batch, size_t row, gpu_role role, tl_error *error) {
    const tl_run *run = s->question->report->run;
    gpu_work work = {role,
                     {TL_NONE, TL_NONE},
                     batch->ts[row],
                     batch->dur[row],
                     number_in(s, batch, row, DEVICE),
                     number_in(s, batch, row, STREAM),
                     number_in(s, batch, row, CORRELATION),
                     number_in(s, batch, row, BYTES),
                     batch->position[row],
                     batch->name[row]};
    /* MTIA also logs its firmware's doings, on no stream. */
    if (work.stream < 0 && batch->cat[row] == s->question->mtia_cat)
        return true;
    s->records.seen++;
    if ((run->filter.root && !s->keep.data[row]) || work.ts < run->first_ns || work.ts > run->last_ns)
        return true;
    s->records.kept++;
    s->records.unmeasured += work.dur == TL_NONE;
    if (work.dur == TL_NONE)
        return true;
    tl_value stack = tl_batch_values(batch, row)[s->question->columns[CALL_STACK]];
    bool is_proton = stack.type == TL_JSON && batch->tid[row] >= PROTON_STREAMS;
    if (stack.type == TL_JSON)
        work.launch.operator_name = scope_of(s, stack);
    if (work.stream <= TL_LAST_LABEL)
        work.stream = batch->tid[row] - (is_proton ? PROTON_STREAMS : 0);
    if (work.device <= TL_LAST_LABEL)
        work.device = is_proton ? TL_NONE : batch->pid[row];
    tl_sort_key key = {batch->source->order, (uint64_t)work.correlation};
    return tl_sorter_put(s->records.by_correlation, key, &work, sizeof work, error);
}

static bool add_batch(void *self, const tl_batch *batch, tl_error *error) {
    state *s = self;
    const tl_filter *filter = &s->question->report->run->filter;
    if (filter->root && !tl_buffer_room(&s->keep, batch->count))
        return tl_out_of_memory(error);
    if (filter->root)
        tl_filter_apply(filter, batch, (uint8_t *)s->keep.data);
    for (size_t row = 0; row < batch->count; row++) {
        gpu_role role = batch->kind[row] == TL_SPAN ? tl_meaning_of(&s->roles, batch, row) : GPU_IGNORED;
        if (role != GPU_IGNORED &&
            !(role < GPU_LAUNCH ? add_work : add_host_span)(s, batch, row, role, error))
            return false;
    }
    return !s->json.string.failed || tl_out_of_memory(error);
}

static bool merge_states(void *into, void *from, tl_error *error) {
    gpu_records *a = &((state *)into)->records;
    gpu_records *b = &((state *)from)->records;
    gpu_add_counts(a, b);
    return tl_sorter_join(a->host_spans, b->host_spans, error) &&
           tl_sorter_join(a->by_correlation, b->by_correlation, error);
}

static bool save_state(const void *context, void *self, tl_buffer *out, bool *has_more, tl_error *error) {
    return gpu_save(((const question *)context)->report->run->pool, &((state *)self)->records, out, has_more,
                    error);
}

static bool load_state(const void *context, void *self, tl_wire *piece, tl_error *error) {
    return gpu_load(((const question *)context)->report->run->pool, &((state *)self)->records, piece, error);
}

/* A base time and a rank may follow the events. Asking for them as columns would then cost a second pass. */
static bool list_profiles(gpu_report *report, bool has_clock, tl_error *error) {
    tl_source_walk walk = {0};
    for (const tl_source *source; (source = tl_next_source(report->run, &walk));)
        if (source->reading.is_trace &&
            !tl_array_push(&report->profiles, (gpu_profile){source, has_clock ? 0 : source->facts.base_ns}))
            return tl_out_of_memory(error);
    return true;
}

gpu_profile *gpu_profile_of(const gpu_report *report, uint64_t source) {
    gpu_profile *first = report->profiles.items;
    for (size_t count = report->profiles.count; count > 1; count -= count / 2)
        first += first[count / 2].source->order <= source ? count / 2 : 0;
    return first;
}

bool gpu_gather(gpu_report *report, tl_error *error) {
    static const char *const keys[ARGUMENTS] = {"device", "stream", "correlation", "bytes", "call_stack"};
    tl_run *run = report->run;
    question q = {report, .mtia_cat = tl_pool_intern(run->pool, TL_LITERAL("mtia_ccp_events"))};
    tl_fold fold = {run->needs,
                    0,
                    &q,
                    make_state,
                    add_batch,
                    merge_states,
                    free_state,
                    .selects_itself = true,
                    .save = save_state,
                    .load = load_state};
    fold.needs.columns |= TL_NEED_CAT | TL_NEED_THREAD | TL_NEED_POSITION;
    state *s = tl_bind_arguments(keys, ARGUMENTS, run->pool, &fold.needs, q.columns, error)
                   ? tl_fold_events(run, &fold, error)
                   : NULL;
    if (!s)
        return false;
    report->records = s->records;
    s->records = (gpu_records){0};
    free_state(s);
    run->tally.kept = report->records.seen ? report->records.kept : run->tally.seen;
    tl_explain_selection(run, &fold.needs, 0);
    return list_profiles(report, tl_selection_needs(run, &fold.needs).columns & TL_NEED_CLOCK, error);
}
