/* The fold of `stats`: sums of times, and the distinct categories, names and threads. */
#pragma once

#include "base/sums.h"
#include "query/fold.h"

typedef enum { STATS_CATEGORIES, STATS_NAMES, STATS_THREADS, STATS_SETS } stats_set;

/* A member's key. The first two words are its row's: the source's order, or 0 for all, and the window. */
enum { STATS_SET = 2, STATS_FIRST, STATS_SECOND, STATS_MEMBER_WORDS };

/* One source in one window, because a source's base time may be known only after its events. */
typedef struct {
    const tl_source *source;
    tl_sums durations;
    int64_t first_ns, last_ns;
    uint32_t has_base;
} stats_part;

/* The fold's state starts with this. */
typedef struct {
    bool per_file;
    tl_map parts;   /* (the source's order, window) -> stats_part */
    tl_map members; /* only keys */
} stats_census;

/* Adds to the fold's needs, and sets the rest. */
void stats_plan_census(const tl_run *run, tl_fold *fold);
