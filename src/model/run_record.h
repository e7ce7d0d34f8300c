/* The file in which a study keeps a run's state, and from which the timers' reader learns of that run. */
#pragma once

#define TL_RUN_RECORD_NAME "tracelode-run.json"
enum { TL_RUN_RECORD_VERSION = 1 };
