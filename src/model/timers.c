#include "model/timers.h"

#include <stdlib.h>

const char *const tl_timer_format_names[] = {"um",   "fms", "cice",  "esmf", "gptl",  "cime",    "payu",
                                             "cylc", "pbs", "study", "csv",  "trace", "settings"};
const char *const tl_timer_scope_names[] = {"inclusive", "exclusive", "total"};
const char *const tl_job_status_names[] = {NULL, "succeeded", "failed", "unfinished"};

tl_report *tl_report_new(tl_timer_format format, tl_source *source, tl_pool *pool) {
    tl_report *report = malloc(sizeof *report);
    if (report)
        *report = (tl_report){.format = format,
                              .source = source,
                              .component = tl_pool_intern(pool, tl_slice_of(tl_timer_format_names[format])),
                              .label = -1,
                              .rank = -1,
                              .cores = NAN,
                              .first_s = NAN,
                              .last_s = NAN};
    return report;
}

void tl_report_free(tl_report *report) {
    if (report)
        free(report->timers.items);
    free(report);
}

void tl_reports_free(tl_reports *reports) {
    for (size_t i = 0; i < reports->count; i++)
        tl_report_free(reports->items[i]);
    free(reports->items);
    *reports = (tl_reports){0};
}

tl_timer tl_timer_make(tl_string_id name) {
    tl_timer timer = {name, name};
    for (size_t i = 0; i < TL_TIMER_FIGURES; i++)
        timer.figures[i] = NAN;
    return timer;
}

void tl_timer_set_time(tl_timer *timer, double seconds) {
    timer->figures[TL_TIMER_MIN] = timer->figures[TL_TIMER_MEAN] = timer->figures[TL_TIMER_MAX] = seconds;
}

void tl_fact_offer(tl_fact *fact, tl_fact offered) {
    bool is_value = offered.trust && offered.value > 0 && isfinite(offered.value);
    if (is_value &&
        (offered.trust > fact->trust || (offered.trust == fact->trust && offered.value > fact->value)))
        *fact = offered;
}
