/* Values as people read them: rounded, with units, and safe for a terminal. */
#pragma once

#include "output/writer.h"

void tl_add_human(tl_writer *writer, tl_buffer *out, tl_value value, tl_role role, bool gmt);
/* With the plus that a change has. */
void tl_add_human_cell(tl_writer *writer, tl_buffer *out, const tl_table *table, tl_value value,
                       size_t column);
/* With its window. */
void tl_add_human_title(tl_writer *writer, tl_buffer *out, const tl_table *table);
/* The column's name without its unit, which the values show. */
tl_slice tl_human_heading(const tl_column *column);
