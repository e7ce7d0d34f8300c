/* Buffers, arrays and maps fail softly when memory runs out, and that is easy to miss. So each thread counts
 * such shortages, and whoever hands out an answer checks that there was none since its work began. */
#pragma once

#include "base/error.h"

void tl_note_shortage(void);
unsigned tl_shortage_count(void);

static inline bool tl_no_shortage_since(unsigned count, tl_error *error) {
    return tl_shortage_count() == count || tl_out_of_memory(error);
}
