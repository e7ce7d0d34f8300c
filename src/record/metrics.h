/* A small set of metrics that owns its values. A zeroed one is empty and ready. */
#pragma once

#include "base/buffer.h"

#include <tracelode/record.h>

typedef union {
    int64_t integer;
    double real;
} rec_number;

typedef struct {
    char *name;
    tl_metric_kind kind;
    tl_type type;
    bool is_list;
    size_t length; /* of `values`, in bytes */
    void *values;  /* numbers, or text with its terminator */
} rec_metric;

typedef TL_ARRAY(rec_metric) rec_metrics;

/* Adds a caller's array. It goes on past a metric that is refused, and gives their number. */
size_t rec_metrics_add(rec_metrics *set, const tl_metric *metrics, size_t count, tl_error *error);
/* Gives the number that were refused. */
size_t rec_metrics_merge(rec_metrics *set, const rec_metrics *other, tl_error *error);
rec_metric *rec_metrics_find(const rec_metrics *set, const char *name);
size_t rec_metrics_bytes(const rec_metrics *set);
/* Leaves the set empty and usable. */
void rec_metrics_free(rec_metrics *set);
