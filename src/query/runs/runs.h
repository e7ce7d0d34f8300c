/* The runs of a model under the given paths, each with its reports and its facts. */
#pragma once

#include "model/profile.h"
#include "model/timers.h"
#include "query/run.h"

typedef struct {
    const char *name; /* a path; it lasts as long as the pool */
    size_t root;
    TL_ARRAY(tl_report *) reports;
    tl_fact facts[TL_FACT_COUNT];
    tl_job_status status;
    tl_string_id layout;
} tl_model_run;

typedef struct {
    TL_ARRAY(tl_model_run) list;
    tl_reports reports; /* owns them all */
} tl_model_runs;

/* A path that holds no timers is an error, unless it `takes_traces` and holds a trace. It applies the options
 * below. The runs can be freed also after a failure. */
bool tl_read_runs(tl_run *run, bool takes_traces, tl_model_runs *runs, tl_error *error);
void tl_model_runs_free(tl_model_runs *runs);

/* clang-format off */
#define TL_RUN_OPTIONS                                                                                       \
    {"cores", "N,...", "each run's cores, in the order of the table of runs; or one for all"},               \
    {"nodes", "N,...", "each run's nodes"},                                                                  \
    {"cores-per-node", "N", "gives either of those from the other"},                                         \
    {"days", "N,...", "each run's simulated days"},                                                          \
    {"layout-variable", "NAME", "the setting X,Y of a Rose suite whose product is its cores"}
/* clang-format on */

/* The cores that a timer ran on; NAN if unknown. */
double tl_timer_cores(const tl_model_run *model_run, const tl_report *report, const tl_timer *timer,
                      const tl_pool *pool);

/* Sums the inclusive wall timers of all runs by path: each one's mean across ranks, or else its maximum. */
bool tl_profile_of_runs(tl_run *run, tl_profile *profile, tl_error *error);

/* ---- Its steps ---- */

/* Puts the reports of one given path into runs. They are in the order of their paths. False without memory.
 */
bool tl_group_reports(tl_run *run, tl_report **reports, size_t count, tl_model_runs *runs);
/* Joins what several files of a run tell in parts. False without memory. */
bool tl_join_reports(tl_model_run *model_run, tl_pool *pool);
bool tl_settle_facts(const tl_run *run, tl_model_runs *runs, tl_error *error);
/* Makes a report of the spans under a path: each region's totals across threads. */
tl_report *tl_report_of_trace(tl_run *run, const char *path, tl_error *error);

typedef struct {
    double seconds, self, calls, rank;
} tl_rank_total;

/* The figures across ranks of `count` totals, which it sorts. */
void tl_summarise_ranks(tl_rank_total *totals, size_t count, tl_timer *timer);
