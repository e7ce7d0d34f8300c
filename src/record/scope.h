/* What NVTX needs of scopes, beyond the public header. */
#pragma once

#include "record/metrics.h"

/* A mark that carries metrics. */
void rec_mark(const char *name, const rec_metrics *metrics);
/* Names a thread in traces: the calling one, or one that has recorded. */
void rec_name_thread(int tid, const char *name);
