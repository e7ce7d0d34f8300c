#pragma once

#include "formats/ctf/cursor.h"

/* Turns what a pass met into the source's notices and its count of skipped records. */
void ctf_report_faults(ctf_pass *pass, tl_source *source);
