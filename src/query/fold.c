#include "query/fold.h"

#include "query/outcome.h"
#include "query/scan.h"
#include "query/selection.h"

#include <stdlib.h>

typedef struct {
    _Alignas(64) const tl_run *run;
    const tl_fold *fold; /* NULL to take the tally alone */
    void *state;
    tl_buffer keep;
    tl_batch copies;
    tl_event_tally tally;
} lane;

static bool add_selected(void *self, tl_batch *batch, tl_error *error) {
    const lane *l = self;
    return l->fold->add(l->state, batch, error);
}

static bool take_batch(void *self, tl_batch *batch, tl_error *error) {
    lane *l = self;
    if (!l->fold) {
        if (!batch->code)
            tl_tally_add(&l->tally, batch);
        return true;
    }
    if (l->fold->leaves_streams && tl_streams_of(batch->source))
        return true;
    if (l->fold->selects_itself) {
        tl_tally_add(&l->tally, batch);
        l->tally.kept += batch->count;
        return add_selected(l, batch, error);
    }
    const tl_filter *filter = l->fold->filter ? l->fold->filter : &l->run->filter;
    if (!tl_select(l->run, filter, batch, &l->tally, &l->keep, error))
        return false;
    if (l->run->has_periods)
        return tl_spread(l->run, batch, &l->copies, &(tl_sink){add_selected, l}, error);
    return !batch->count || add_selected(l, batch, error);
}

static void start_pass(tl_run *run) {
    for (size_t i = 0; i < run->sources.list.count; i++)
        tl_source_reset(run->sources.list.items[i]);
    run->bytes_read = 0;
}

static bool scan_lanes(tl_run *run, const tl_read_plan *plan, lane *lanes, tl_error *error) {
    tl_sink *sinks = calloc(TL_MAX(run->jobs, 1), sizeof *sinks);
    if (!sinks)
        return tl_out_of_memory(error);
    for (size_t i = 0; i < run->jobs; i++)
        sinks[i] = (tl_sink){take_batch, &lanes[i]};
    start_pass(run);
    tl_scan scan = {
        &run->sources, *plan, run->jobs, sinks, run->settings->progress, run->settings->progress_context};
    bool ok = tl_scan_run(&scan, error) && (!tl_pool_failed(run->pool) || tl_out_of_memory(error));
    free(sinks);
    return ok && tl_outcome_check(run, error) && tl_check_clocks(run, error);
}

static bool pass(tl_run *run, const tl_read_plan *plan, const tl_fold *fold, void **state, tl_error *error) {
    if (fold && fold->start && !fold->start(fold->context, error))
        return false;
    lane *lanes = aligned_alloc(_Alignof(lane), run->jobs * sizeof *lanes);
    if (!lanes)
        return tl_out_of_memory(error);
    bool ok = true;
    for (size_t i = 0; i < run->jobs; i++) {
        lanes[i] = (lane){.run = run,
                          .fold = fold,
                          .state = fold ? fold->make(fold->context) : NULL,
                          .tally = tl_tally_empty()};
        ok = ok && (!fold || lanes[i].state || tl_out_of_memory(error));
    }
    ok = ok && scan_lanes(run, plan, lanes, error);
    run->tally = tl_tally_empty();
    for (size_t i = run->jobs; i-- > 0;) {
        tl_tally_merge(&run->tally, &lanes[i].tally);
        tl_buffer_free(&lanes[i].keep);
        tl_batch_free(&lanes[i].copies);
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
static bool settled_pass(tl_run *run, const tl_read_plan *plan, const tl_fold *fold, void **state,
                         tl_error *error) {
    if (!pass(run, plan, fold, state, error))
        return false;
    if (!(tl_outcome_late_columns(run) & plan->needs.columns))
        return true;
    if (fold)
        fold->free(*state);
    return pass(run, plan, fold, state, error);
}

static bool find_sources(tl_run *run, bool may_repeat, tl_error *error) {
    if (!run->has_sources && !(tl_sources_find(&run->sources, run->settings->paths.items,
                                               run->settings->paths.count, tl_format_of_folder, error) &&
                               tl_prepare_folders(&run->sources, error)))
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

/* Files are not sorted, so the trace's start costs a pass. Streams are, and need only their ends read.
 * LAMI gives a table's time range before its rows. */
static bool resolve_range(tl_run *run, bool leaves_streams, tl_error *error) {
    bool needs_start = run->begin.form > TL_MOMENT_ABSOLUTE || run->end.form > TL_MOMENT_ABSOLUTE ||
                       (run->window_ns && !run->begin.form) || (run->settings->for_lami && leaves_streams);
    run->first_ns = INT64_MIN;
    run->last_ns = INT64_MAX;
    tl_read_plan plan = tl_run_plan(run, &(tl_needs){.columns = TL_NEED_CLOCK}, TL_READ_ENDS);
    void *nothing;
    if (needs_start && !settled_pass(run, &plan, NULL, &nothing, error))
        return false;
    tl_event_tally extent = needs_start && run->tally.seen ? run->tally : (tl_event_tally){0};
    if (run->begin.form || run->window_ns)
        run->first_ns = run->begin.form
                            ? tl_moment_resolve(run->begin, run->gmt, extent.first_ns, extent.last_ns)
                            : extent.first_ns;
    if (run->end.form)
        run->last_ns = tl_moment_resolve(run->end, run->gmt, extent.first_ns, extent.last_ns);
    if (run->begin.form && run->first_ns > run->last_ns)
        return tl_fail(error, TL_ERROR_USAGE, "the time range ends before it begins");
    if (extent.seen) {
        run->covered_first_ns = TL_MAX(extent.first_ns, run->first_ns);
        run->covered_last_ns = TL_MIN(extent.last_ns, run->last_ns);
    }
    return true;
}

void *tl_fold_events(tl_run *run, const tl_fold *fold, tl_error *error) {
    tl_needs needs = tl_selection_needs(run, &fold->needs);
    if (!find_sources(run, needs.columns & (TL_NEED_CLOCK | TL_NEED_RANK | TL_NEED_HOST | TL_NEED_FILE),
                      error) ||
        !resolve_range(run, fold->leaves_streams, error))
        return NULL;
    /* A strict run must meet any damage before it gives its first row. */
    tl_read_plan plan =
        tl_run_plan(run, &needs, fold->leaves_streams && !run->strict ? TL_READ_NONE : TL_READ_ALL);
    if (fold->selects_itself) {
        plan.first_ns = INT64_MIN;
        plan.last_ns = INT64_MAX;
    }
    void *state;
    if (!settled_pass(run, &plan, fold, &state, error))
        return NULL;
    if (!fold->leaves_streams)
        tl_explain_selection(run, &needs, fold->checked_args);
    return state;
}

bool tl_fold_nothing(tl_run *run, const tl_needs *needs, tl_error *error) {
    if (!find_sources(run, true, error) || !resolve_range(run, false, error))
        return false;
    tl_read_plan plan = tl_run_plan(run, needs, run->strict ? TL_READ_ALL : TL_READ_NONE);
    void *nothing;
    return pass(run, &plan, NULL, &nothing, error);
}

bool tl_read_files(tl_run *run, const tl_file_reader *reader, tl_error *error) {
    if (!find_sources(run, false, error))
        return false;
    start_pass(run);
    tl_scan scan = {&run->sources,
                    tl_run_plan(run, &(tl_needs){0}, TL_READ_ALL),
                    run->jobs,
                    NULL,
                    run->settings->progress,
                    run->settings->progress_context,
                    reader};
    return tl_scan_run(&scan, error);
}
