/* The same region across runs: what `scaling` and `timers --compare` work on. */
#pragma once

#include "analyses/analysis.h"
#include "query/runs/runs.h"

/* Unknown numbers are NAN. */
typedef struct {
    size_t run; /* an index */
    double seconds, cores, nodes, days;
    tl_string_id layout;
} scaling_sample;

typedef struct {
    tl_string_id component, name, path;
    size_t twin;       /* how many with its path come before it in its table */
    const char *label; /* no two are the same */
    double weight;     /* its longest time */
    TL_ARRAY(scaling_sample) samples;
} scaling_series;

typedef struct {
    TL_ARRAY(scaling_series) list; /* the heaviest first, up to the run's limit */
    size_t omitted;
    const char *measure; /* the metric in words */
} scaling_regions;

/* clang-format off */
#define SCALING_REGION_OPTIONS                                                                               \
    {"region", "GLOB", "only regions with this name or path; several may be given"},                         \
    {"rename", "OLD=NEW", "call a region by another name; two with one name are joined across runs"},        \
    {"metric", "NAME", "the time across ranks: max (the default), mean, median, min, stddev, imbalance, self or queue"}, \
    {"scope", "NAME", "inclusive (the default) or exclusive, where a log has both"},                         \
    {"clock", "NAME", "wall (the default) or cpu"}
/* clang-format on */

/* Leaves out, with notices, runs that failed and regions that never ran. It can be freed also after a
 * failure. */
bool scaling_find_regions(tl_run *run, const tl_model_runs *runs, scaling_regions *regions, tl_error *error);
void scaling_regions_free(scaling_regions *regions);
/* Whether the option "region" lets it through. `label` may be NULL. */
bool scaling_is_chosen(const tl_run *run, tl_string_id name, tl_string_id path, const char *label);
double scaling_imbalance(const tl_timer *timer);

extern const tl_schema scaling_runs_schema;

bool scaling_add_runs(const tl_run *run, const tl_model_runs *runs, tl_answer *answer, tl_error *error);
/* For people: hides the columns that have no value. */
void scaling_hide_unknown(tl_table *table);
/* The `check` of both analyses. */
bool scaling_check(const tl_analysis *analysis, tl_run *run, tl_error *error);
