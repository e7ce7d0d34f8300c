#include "query/fold.h"

#include "query/outcome.h"
#include "query/scan.h"

#include <stdlib.h>

/* What a worker saw, beside its state. */
typedef struct {
    int64_t first_ns, last_ns; /* of starts, before selection; only where times were asked for */
    uint64_t seen, kept;
    uint64_t present_args; /* a bit for each */
} tally;

typedef struct {
    _Alignas(64) const tl_run *run;
    const tl_fold *fold; /* NULL to take the tally alone */
    void *state;
    tl_buffer keep;
    tally tally;
} lane;

static const tally no_events = {.first_ns = INT64_MAX, .last_ns = INT64_MIN};

static void take_tally(tally *t, const tl_batch *batch) {
    t->seen += batch->count;
    for (size_t row = 0; batch->columns & TL_NEED_CLOCK && row < batch->count; row++) {
        t->first_ns = TL_MIN(t->first_ns, batch->ts[row]);
        t->last_ns = TL_MAX(t->last_ns, batch->ts[row]);
    }
    for (size_t i = 0; i < batch->arg_count; i++)
        for (size_t row = 0; !(t->present_args >> i & 1) && row < batch->count; row++)
            t->present_args |= (uint64_t)(tl_batch_values(batch, row)[i].type != TL_NULL) << i;
}

static bool take_batch(void *self, tl_batch *batch, tl_error *error) {
    lane *l = self;
    const tl_run *run = l->run;
    take_tally(&l->tally, batch);
    if (!l->fold)
        return true;
    bool has_range = run->begin.form || run->end.form;
    if (run->filter.root || has_range) {
        uint8_t *keep = (uint8_t *)tl_buffer_room(&l->keep, batch->count);
        if (!keep)
            return tl_out_of_memory(error);
        tl_filter_apply(&run->filter, batch, keep);
        for (size_t row = 0; has_range && row < batch->count; row++)
            keep[row] &= batch->ts[row] >= run->first_ns && batch->ts[row] <= run->last_ns;
        tl_batch_select(batch, keep);
    }
    for (size_t row = 0; run->window_ns && row < batch->count; row++)
        batch->window[row] = ((uint64_t)batch->ts[row] - (uint64_t)run->first_ns) / (uint64_t)run->window_ns;
    l->tally.kept += batch->count;
    return !batch->count || l->fold->add(l->state, batch, error);
}

static bool scan_lanes(tl_run *run, const tl_needs *needs, lane *lanes, tl_error *error) {
    tl_sink *sinks = calloc(run->jobs, sizeof *sinks);
    if (!sinks)
        return tl_out_of_memory(error);
    for (size_t i = 0; i < run->jobs; i++)
        sinks[i] = (tl_sink){take_batch, &lanes[i]};
    for (size_t i = 0; i < run->sources.list.count; i++)
        tl_source_reset(run->sources.list.items[i]);
    tl_scan scan = {&run->sources,
                    {run->pool, *needs, run->chunk_size, run->strict},
                    run->jobs,
                    sinks,
                    run->settings->progress,
                    run->settings->progress_context};
    bool ok = tl_scan_run(&scan, error) && (!tl_pool_failed(run->pool) || tl_out_of_memory(error));
    free(sinks);
    return ok && tl_outcome_check(run, error);
}

static bool pass(tl_run *run, const tl_needs *needs, const tl_fold *fold, void **state, tally *total,
                 tl_error *error) {
    lane *lanes = aligned_alloc(_Alignof(lane), run->jobs * sizeof *lanes);
    if (!lanes)
        return tl_out_of_memory(error);
    bool ok = true;
    for (size_t i = 0; i < run->jobs; i++) {
        lanes[i] = (lane){
            .run = run, .fold = fold, .state = fold ? fold->make(fold->context) : NULL, .tally = no_events};
        ok = ok && (!fold || lanes[i].state || tl_out_of_memory(error));
    }
    ok = ok && scan_lanes(run, needs, lanes, error);
    *total = no_events;
    for (size_t i = run->jobs; i-- > 0;) {
        const tally *t = &lanes[i].tally;
        *total = (tally){TL_MIN(total->first_ns, t->first_ns), TL_MAX(total->last_ns, t->last_ns),
                         total->seen + t->seen, total->kept + t->kept, total->present_args | t->present_args};
        tl_buffer_free(&lanes[i].keep);
        if (!fold || !lanes[i].state)
            continue;
        ok = ok && (!i || fold->merge(lanes[0].state, lanes[i].state, error));
        if (i || !ok)
            fold->free(lanes[i].state);
    }
    *state = ok && run->jobs ? lanes[0].state : NULL;
    free(lanes);
    return ok;
}

/* A fact that came after the events it bears on is known from the start of a second pass. */
static bool settled_pass(tl_run *run, const tl_needs *needs, const tl_fold *fold, void **state, tally *total,
                         tl_error *error) {
    if (!pass(run, needs, fold, state, total, error))
        return false;
    if (!(tl_outcome_late_columns(run) & needs->columns))
        return true;
    if (fold)
        fold->free(*state);
    return pass(run, needs, fold, state, total, error);
}

static bool find_sources(tl_run *run, bool may_repeat, tl_error *error) {
    if (!run->has_sources &&
        !tl_sources_find(&run->sources, run->settings->paths.items, run->settings->paths.count, error))
        return false;
    run->has_sources = true;
    for (size_t i = 0; may_repeat && i < run->sources.list.count; i++)
        if (run->sources.list.items[i]->is_pipe && !tl_file_spool(run->sources.list.items[i], error))
            return false;
    return true;
}

bool tl_fold_prepare_repeats(tl_run *run, tl_error *error) {
    return find_sources(run, true, error);
}

/* Files are not sorted, so the trace's start costs a pass. */
static bool resolve_range(tl_run *run, tl_error *error) {
    tally extent = {0};
    void *nothing;
    bool needs_start = run->begin.form > TL_MOMENT_ABSOLUTE || run->end.form > TL_MOMENT_ABSOLUTE ||
                       (run->window_ns && !run->begin.form);
    if (needs_start &&
        !settled_pass(run, &(tl_needs){.columns = TL_NEED_CLOCK}, NULL, &nothing, &extent, error))
        return false;
    if (!extent.seen)
        extent.first_ns = extent.last_ns = 0;
    run->first_ns = run->begin.form ? tl_moment_resolve(run->begin, run->gmt, extent.first_ns, extent.last_ns)
                    : needs_start   ? extent.first_ns
                                    : INT64_MIN;
    run->last_ns =
        run->end.form ? tl_moment_resolve(run->end, run->gmt, extent.first_ns, extent.last_ns) : INT64_MAX;
    if (run->begin.form && run->first_ns > run->last_ns)
        return tl_fail(error, TL_ERROR_USAGE, "the time range ends before it begins");
    return true;
}

static void explain_selection(tl_run *run, const tl_fold *fold, const tally *total) {
    tl_buffer message = {0};
    tl_notices_free(&run->notices);
    for (size_t i = 0; total->seen && i < TL_MAX(fold->checked_args, run->needs.arg_count); i++) {
        message.length = 0;
        tl_buffer_printf(&message, "no event has args.%s", fold->needs.arg_keys[i]);
        tl_notices_add(&run->notices, TL_NOTICE_UNKNOWN, NULL, TL_NO_OFFSET, !(total->present_args >> i & 1),
                       tl_buffer_string(&message));
    }
    message.length = 0;
    tl_buffer_printf(&message, "none of the %llu events is selected", (unsigned long long)total->seen);
    if (run->begin.form || run->end.form)
        tl_buffer_printf(&message, "; they start from %lld to %lld ns", (long long)total->first_ns,
                         (long long)total->last_ns);
    tl_notices_add(&run->notices, TL_NOTICE_EMPTY, NULL, TL_NO_OFFSET, total->seen && !total->kept,
                   tl_buffer_string(&message));
    tl_buffer_free(&message);
}

void *tl_fold_events(tl_run *run, const tl_fold *fold, tl_error *error) {
    tl_needs needs = fold->needs;
    if (run->begin.form || run->end.form || run->window_ns)
        needs.columns |= run->window_ns ? TL_NEED_CLOCK | TL_NEED_WINDOW : TL_NEED_CLOCK;
    void *state;
    tally total;
    if (!find_sources(run, needs.columns & (TL_NEED_CLOCK | TL_NEED_RANK | TL_NEED_HOST), error) ||
        !resolve_range(run, error) || !settled_pass(run, &needs, fold, &state, &total, error))
        return NULL;
    explain_selection(run, fold, &total);
    return state;
}
