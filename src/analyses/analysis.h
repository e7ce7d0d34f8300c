/* An analysis turns a run into an answer. Each is one file or folder, and one row in analyses.c. */
#pragma once

#include "query/fold.h"

/* Pages that are made as they are read. */
typedef struct {
    void *state;
    /* Sets *page to NULL after the last. The state keeps owning it. NULL for a state that only has to last.
     */
    bool (*next)(void *state, const tl_table **page, tl_error *error);
    void (*free)(void *state);
    const char *name; /* of its tables */
} tl_pages;

/* Finished tables, and then pages. */
typedef struct {
    TL_ARRAY(tl_table *) tables;
    TL_ARRAY(tl_pages) pages;
    tl_error verdict; /* for tl_result_check */
} tl_answer;

typedef struct tl_analysis {
    tl_command command;
    bool (*answer)(const struct tl_analysis *analysis, tl_run *run, tl_answer *answer, tl_error *error);
    /* The kinds of table that it gives, one for each index; NULL past the last. */
    const tl_schema *(*schema)(const struct tl_analysis *analysis, size_t index);
    /* Fails if the traces lack what it needs. NULL if any trace will do. */
    bool (*check)(const struct tl_analysis *analysis, tl_run *run, tl_error *error);
    const void *details; /* for those three */
    bool intersects;     /* unless told not to */
    bool reads_periods;  /* itself, so that they are no windows */
} tl_analysis;

extern const tl_analysis tl_stats, tl_top, tl_events, tl_tree, tl_overview, tl_cpu, tl_mem, tl_syscalls,
    tl_irq, tl_sched, tl_io, tl_periods, tl_timers, tl_scaling, tl_study, tl_requests, tl_gpu, tl_diff,
    tl_report_command, tl_export_command, tl_index_command, tl_record_command;

const tl_analysis *tl_analysis_find(const char *name, tl_error *error);
/* A `schema` for an analysis whose `details` is its only one. */
const tl_schema *tl_only_schema(const tl_analysis *analysis, size_t index);
/* Takes over a table, which may be the NULL of a failed allocation, and returns it; NULL on failure. */
tl_table *tl_answer_add(tl_answer *answer, tl_table *table, tl_error *error);
/* Takes over the state, also on failure. States are freed in the opposite order. */
bool tl_answer_add_pages(tl_answer *answer, tl_pages pages, tl_error *error);
/* Brings each window's finished tables together, and otherwise keeps their order. False without memory. */
bool tl_answer_order_by_window(tl_answer *answer);
void tl_answer_free(tl_answer *answer);
