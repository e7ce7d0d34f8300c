/* Times as people give them to --begin and --end. */
#pragma once

#include "base/bytes.h"

typedef struct {
    enum { TL_MOMENT_UNSET, TL_MOMENT_ABSOLUTE, TL_MOMENT_FROM_START, TL_MOMENT_OF_DAY } form;
    int64_t ns; /* since the epoch, the trace's start, or midnight */
} tl_moment;

/* Epoch ns, 1.5s on the trace's clock, +1.5s, 2026-01-31[ 12:00[:00[.5]]][Z|+01:00], or 12:00[:00[.5]]. */
bool tl_moment_parse(tl_slice text, bool gmt, tl_moment *moment);
/* A time of day falls on the trace's first day, or on the next if that is nearer to the trace. */
int64_t tl_moment_resolve(tl_moment moment, bool gmt, int64_t first_ns, int64_t last_ns);
