#include "analyses/analysis.h"
#include "query/outcome.h"

/* `top` goes first, because "sort" is for it; its tables are shown last. */
static bool answer_overview(const tl_analysis *self, tl_run *run, tl_answer *answer, tl_error *error) {
    (void)self;
    tl_answer top = {0};
    bool ok = tl_fold_prepare_repeats(run, error) && tl_top.answer(&tl_top, run, &top, error);
    /* Where there are no timers either, the first error says more. */
    if (!ok && tl_outcome_lacks_traces(run, error))
        return tl_timers.answer(&tl_timers, run, answer, &(tl_error){0});
    tl_notices about_top = run->notices;
    run->notices = (tl_notices){0};
    run->sort = NULL;
    ok = ok && tl_stats.answer(&tl_stats, run, answer, error);
    tl_notices_free(&run->notices);
    run->notices = about_top;
    for (size_t i = 0; ok && i < top.tables.count; i++) {
        ok = tl_answer_add(answer, top.tables.items[i], error);
        top.tables.items[i] = NULL;
    }
    tl_answer_free(&top);
    return ok;
}

static const tl_schema *schema_at(const tl_analysis *analysis, size_t index) {
    (void)analysis;
    return index ? tl_top.schema(&tl_top, index - 1) : tl_stats.schema(&tl_stats, 0);
}

const tl_analysis tl_overview = {
    {.name = "overview",
     .summary = "a first look; what a path alone gives",
     .description = "Shows the tables of stats and top, or for a model's logs those of timers.",
     .examples = "tracelode traces/\n"
                 "tracelode overview profile.json.gz --limit 5\n",
     .options = (const tl_option[]){{0}},
     .screen_rows = 10},
    answer_overview,
    schema_at,
};
