/* What packets' times decide before a pass: the streams' intersection, and which packets can be left out. */
#pragma once

#include "formats/ctf/cursor.h"
#include "formats/format.h"

/* Narrows the pass to the time that all its streams cover. It is an error if there is none. */
bool ctf_intersect(ctf_pass *pass, tl_pool *pool, tl_error *error);
/* Sets a flag for each packet. Returns whether one that holds events was left out. */
bool ctf_choose_packets(const ctf_pass *pass, const tl_read_plan *plan, bool *wanted);
