/* The kinds of metric in one file, each by its name and what it means. */
#pragma once

#include "formats/json/rows.h"

enum { HATCHET_MOST_METRICS = 256 };

/* These have the first places. */
enum {
    HATCHET_TIME,
    HATCHET_COUNT,
    HATCHET_CPU_TIME,
    HATCHET_CPU_COUNT,
    HATCHET_DEVICE_ID,
    HATCHET_DEVICE_TYPE,
    HATCHET_BYTES,
    HATCHET_FLOPS,
    HATCHET_FLOPS8,
    HATCHET_FLOPS64 = HATCHET_FLOPS8 + 3,
    HATCHET_KNOWN_METRICS
};

typedef struct {
    tl_slice name;    /* a time's is NAME_ns */
    tl_slice sum_key; /* NAME_sum, as an aggregate's totals are called */
    bool is_inclusive;
} hatchet_metric;

typedef struct {
    tl_rows *rows;
    hatchet_metric list[HATCHET_MOST_METRICS];
    size_t count;
    tl_map by_key;    /* the file's key, interned -> its place and factor */
    uint64_t dropped; /* values of kinds beyond the limit */
} hatchet_metrics;

void hatchet_metrics_start(hatchet_metrics *metrics, tl_rows *rows);
void hatchet_metrics_free(hatchet_metrics *metrics);
/* Steps through a node's metrics, but for those that are null. Text lasts as long as the pool. */
bool hatchet_next_metric(hatchet_metrics *metrics, tl_json_items *items, size_t *place, tl_value *value);
