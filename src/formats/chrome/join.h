/* Follows a source through its sections' handovers, and reads the seams between them. */
#pragma once

#include "formats/chrome/context.h"

/* As tl_section_format's. */
bool tl_join_sections(const tl_read_plan *plan, tl_sections *sections, const tl_sink *sink, tl_error *error);
/* After a survey, teaches the context what is defined before this process's section, and gives that section's
 * offset in the plain bytes. False without memory. */
bool tl_catch_up(const tl_read_plan *plan, const tl_sections *sections, tl_context *context,
                 uint64_t *offset);
