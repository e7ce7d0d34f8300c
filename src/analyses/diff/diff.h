/* A diff reads each side into entries (side.c), pairs and judges them (judge.c), and lists them (diff.c). */
#pragma once

#include "analyses/inquiry.h"

enum { DIFF_BASE, DIFF_NEW, DIFF_SIDES };

typedef enum { DIFF_TOTAL, DIFF_MEAN, DIFF_SELF, DIFF_COUNT, DIFF_PERCENTILE } diff_metric;

/* A duration, or a share of something. Both are 0 for none. */
typedef struct {
    double ns, percent;
} diff_amount;

typedef struct {
    const char *by; /* NULL to go by what the inputs are */
    diff_metric metric;
    const char *metric_name;
    double percent;    /* of a percentile */
    double confidence; /* below 1; 0 turns the test off */
    const char *gate;  /* the threshold as it was given, or NULL */
    diff_amount threshold, floor;
} diff_plan;

/* What one side says of one name. Times are in ns, and an unknown number is NAN. */
typedef struct {
    tl_slice name;
    tl_slice variant; /* a model's version or a log's component, which counts only if the name has several */
    tl_value count, total;
    double mean, self, percentile;
    double low, high; /* the percentile's confidence interval */
    /* The sample: calls, or else repeated runs. The deviation is of one call's time or one run's total. */
    double size, deviation;
    bool samples_runs;
} diff_entry;

typedef struct {
    const char *path;
    tl_inquiry *inquiry;
    bool has_durations;
    bool mixes_sizes; /* its runs differ in cores */
    TL_ARRAY(diff_entry) entries;
    tl_arena text;
} diff_side;

typedef enum {
    DIFF_UNKNOWN,
    DIFF_SAME,
    DIFF_NOISE,
    DIFF_ROSE,
    DIFF_FELL,
    DIFF_ADDED,
    DIFF_GONE
} diff_verdict;

typedef struct {
    const diff_entry *entries[DIFF_SIDES]; /* NULL where the side lacks it */
    bool has_variants;
    double values[DIFF_SIDES]; /* of the metric */
    double chance;             /* of such a change between equal programs; NAN if there is no telling */
    double size;               /* the greater of the two totals */
    double weight;             /* roughly the time that the change costs or saves */
    diff_verdict verdict;
    bool is_small;
    bool crosses; /* the threshold */
} diff_pair;

typedef TL_ARRAY(diff_pair) diff_pairs;

/* What the command does, for a run that has its options. */
bool diff_answer(tl_run *run, const char *base, const char *next, tl_answer *answer, tl_error *error);

/* ---- plan.c ---- */

bool diff_read_plan(const tl_settings *settings, diff_plan *plan, tl_error *error);

/* ---- side.c ---- */

/* Settles the plan's `by`. */
bool diff_read_sides(diff_plan *plan, diff_side *sides, tl_error *error);

/* ---- timers.c ---- */

/* Repeated runs give their mean. */
bool diff_read_timers(diff_side *side, const tl_table *table, bool by_path, tl_error *error);

/* ---- steps.c ---- */

/* If the sides profiled different steps, each side's become one name. Returns whether they did. */
bool diff_join_steps(diff_side *sides);

/* ---- judge.c ---- */

/* Both go by name and variant. */
void diff_sort_entries(diff_side *side);
int diff_compare_entries(const void *left, const void *right);

/* Those that matter most come first. It sorts the sides' entries. False without memory. */
bool diff_judge(const diff_plan *plan, diff_side *sides, diff_pairs *pairs);

static inline const diff_entry *diff_either(const diff_pair *pair) {
    return pair->entries[pair->entries[DIFF_NEW] ? DIFF_NEW : DIFF_BASE];
}

static inline bool diff_fails(const diff_pair *pair) {
    return pair->crosses && !pair->is_small && pair->verdict != DIFF_NOISE;
}

/* ---- noise.c ---- */

/* The two-sided p-value of the change in the plan's metric, or NAN. */
double diff_chance(const diff_plan *plan, const diff_entry *base, const diff_entry *next);

/* ---- gate.c ---- */

void diff_conclude(const diff_plan *plan, const diff_pairs *pairs, tl_run *run, tl_error *verdict);
