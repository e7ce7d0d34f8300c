/* Folds spans into a profile. What lies inside what comes from the intervals alone. */
#pragma once

#include "model/profile.h"
#include "query/run.h"

enum { TL_MAX_NESTING = 1000 };

/* The profile has a root for each window, or with `by_track` for each thread. */
bool tl_nest_spans(tl_run *run, bool by_track, tl_profile *profile, tl_error *error);
