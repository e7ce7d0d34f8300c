/* Timers as a call tree. */
#include "query/runs/runs.h"

/* Beyond any real run, and within 128 bits of nanoseconds however many are summed. */
#define LONGEST_SECONDS 1e15

static tl_i128 ns_of(double seconds) {
    return seconds > 0 && seconds < LONGEST_SECONDS ? (tl_i128)round(seconds * 1e9) : 0;
}

static bool add_report(const tl_report *report, tl_region_id top, tl_profile *profile) {
    tl_region_id ancestors[TL_TIMER_MOST_DEPTH + 1] = {top};
    for (size_t i = 0; i < report->timers.count; i++) {
        const tl_timer *timer = &report->timers.items[i];
        const double *figures = timer->figures;
        if (timer->scope == TL_EXCLUSIVE || timer->is_cpu_time)
            continue;
        tl_region_id id = ancestors[timer->depth + 1] =
            tl_profile_child(profile, ancestors[timer->depth], timer->name);
        if (id == TL_NO_REGION)
            return false;
        tl_region *region = tl_profile_region(profile, id);
        tl_region *parent = tl_profile_region(profile, ancestors[timer->depth]);
        tl_i128 ns = ns_of(isnan(figures[TL_TIMER_MEAN]) ? figures[TL_TIMER_MAX] : figures[TL_TIMER_MEAN]);
        bool has_count = figures[TL_TIMER_COUNT] >= 0 && figures[TL_TIMER_COUNT] < LONGEST_SECONDS;
        region->count += has_count ? (uint64_t)round(figures[TL_TIMER_COUNT]) : 0;
        region->lacks_count |= !has_count;
        region->lacks_self |= !report->is_tree;
        region->total_ns += ns;
        region->self_ns += ns;
        parent->self_ns -= ns;
    }
    return true;
}

bool tl_profile_of_runs(tl_run *run, tl_profile *profile, tl_error *error) {
    tl_model_runs runs;
    bool ok = tl_read_runs(run, false, &runs, error);
    tl_region_id root = ok ? tl_profile_root(profile, 0) : TL_NO_REGION;
    bool has_memory = !ok || root != TL_NO_REGION;
    for (size_t i = 0; ok && i < runs.list.count; i++)
        for (size_t j = 0; has_memory && j < runs.list.items[i].reports.count; j++)
            has_memory = add_report(runs.list.items[i].reports.items[j], root, profile);
    tl_model_runs_free(&runs);
    /* A child may have run on fewer ranks than its parent, and so have a greater mean. */
    for (tl_region_id id = 0; id < tl_profile_size(profile); id++) {
        tl_region *region = tl_profile_region(profile, id);
        region->lacks_self |= region->self_ns < 0;
    }
    return ok && (has_memory || tl_out_of_memory(error));
}
