/* Our recorder says what it lost in an object of counts, in Hatchet files and in Chrome's alike. */
#pragma once

#include "model/source.h"

/* Adds a notice for each count, and the counts to the discarded events. Other text is passed over. */
void tl_report_lost(tl_source *source, tl_slice object);
