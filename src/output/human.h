/* Values as people read them: rounded, with units, and safe for a terminal. */
#pragma once

#include "output/writer.h"

void tl_add_human(tl_writer *writer, tl_buffer *out, tl_value value, tl_role role, bool gmt);
/* The column's name without its unit, which the values show. */
tl_slice tl_human_heading(const tl_column *column);
