/* A measured profile: the regions of a model's end-of-run report, each with figures across ranks, and what
 * the report tells of its run. An unknown number is NAN. */
#pragma once

#include "model/source.h"

#include <math.h>

typedef enum {
    TL_TIMERS_UM,
    TL_TIMERS_FMS,
    TL_TIMERS_CICE,
    TL_TIMERS_ESMF,
    TL_TIMERS_GPTL,
    TL_TIMERS_CIME,
    TL_TIMERS_PAYU,
    TL_TIMERS_CYLC,
    TL_TIMERS_PBS,
    TL_TIMERS_STUDY,
    TL_TIMERS_CSV,
    TL_TIMERS_TRACE,
    TL_TIMERS_SETTINGS, /* a configuration, which has only facts */
    TL_TIMER_FORMATS,
} tl_timer_format;

extern const char *const tl_timer_format_names[TL_TIMER_FORMATS];

/* Times are seconds, and are of each rank's total. */
typedef enum {
    TL_TIMER_COUNT,
    TL_TIMER_MEAN,
    TL_TIMER_MEDIAN,
    TL_TIMER_DEVIATION,
    TL_TIMER_MIN,
    TL_TIMER_MAX,
    TL_TIMER_MIN_RANK,
    TL_TIMER_MAX_RANK,
    TL_TIMER_SELF,
    TL_TIMER_QUEUE,
    TL_TIMER_RANKS,
    TL_TIMER_CORES,
    TL_TIMER_NODES, /* these two only where each row is a run of its own */
    TL_TIMER_DAYS,
    TL_TIMER_FIGURES,
} tl_timer_figure;

typedef enum { TL_INCLUSIVE, TL_EXCLUSIVE, TL_WHOLE_RUN } tl_timer_scope;
typedef enum { TL_NO_STATUS, TL_SUCCEEDED, TL_FAILED, TL_UNFINISHED } tl_job_status;

extern const char *const tl_timer_scope_names[TL_WHOLE_RUN + 1],
    *const tl_job_status_names[TL_UNFINISHED + 1];

enum { TL_TIMER_MOST_DEPTH = 128 }; /* a log's timers have depths below this */

typedef struct {
    tl_string_id name;
    tl_string_id path; /* its ancestors' names and its own, with semicolons */
    tl_string_id layout;
    uint32_t depth;
    uint32_t attempt; /* of a job */
    uint8_t scope, status;
    bool is_cpu_time;
    double figures[TL_TIMER_FIGURES];
} tl_timer;

typedef enum {
    TL_FACT_CORES,
    TL_FACT_NODES,
    TL_FACT_NODE_SIZE,
    TL_FACT_WALL,
    TL_FACT_DAYS,
    TL_FACT_ATMOSPHERE_CORES,
    TL_FACT_OCEAN_CORES,
    TL_FACT_ICE_CORES,
    TL_FACT_COUNT,
} tl_fact_kind;

/* Of two values for a fact, the one that is higher here holds. */
typedef enum {
    TL_UNTOLD,
    TL_TOLD_BY_TIMERS,
    TL_TOLD_BY_SHARED_SETTINGS, /* which may have been edited since the run */
    TL_TOLD_BY_SETTINGS,
    TL_TOLD_BY_SCHEDULER,
    TL_TOLD_BY_LAUNCHER,
    TL_TOLD_BY_MODEL,
    TL_TOLD_BY_USER,
} tl_trust;

typedef struct {
    double value;
    tl_trust trust;
    const char *origin; /* in words; it lasts as long as the pool */
} tl_fact;

typedef struct {
    tl_timer_format format;
    tl_source *source;
    size_t summary;         /* its number in its file */
    tl_string_id component; /* what tells it from the other reports of its run */
    int64_t label;          /* the launcher's, on its lines; -1 for none */
    bool is_one_rank;
    int64_t rank; /* that one; -1 if unknown */
    bool is_tree;
    bool lists_all_jobs;    /* of a workflow */
    double cores;           /* the component's own */
    double first_s, last_s; /* a scheduler log's times */
    tl_job_status status;
    tl_string_id job_id, layout;
    tl_fact facts[TL_FACT_COUNT];
    TL_ARRAY(tl_timer) timers; /* parents first */
} tl_report;

typedef TL_ARRAY(tl_report *) tl_reports;

tl_report *tl_report_new(tl_timer_format format, tl_source *source, tl_pool *pool);
void tl_report_free(tl_report *report);
void tl_reports_free(tl_reports *reports);
/* With no figures. */
tl_timer tl_timer_make(tl_string_id name);
/* For a time that is one rank's, or one job's. */
void tl_timer_set_time(tl_timer *timer, double seconds);
/* Keeps the more trusted value, and of two as trusted the greater. Only a positive value is one. */
void tl_fact_offer(tl_fact *fact, tl_fact offered);
