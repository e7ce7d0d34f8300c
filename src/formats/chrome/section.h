/* How the reading of one section begins and ends. In between it is as any other. */
#pragma once

#include "formats/chrome/context.h"
#include "formats/chrome/guess.h"
#include "formats/chrome/handover.h"

typedef struct {
    tl_sections *all;
    tl_sniff sniff; /* the source's, but with the start and the state of this section's body */
    tl_buffer head;
    uint64_t head_offset;
    bool has_body;
} tl_own_section;

bool tl_section_needs_survey(const tl_read_plan *plan);
/* Moves the stream to the body's start, and gets a new context ready. False as
 * tl_section_format's `open` is NULL. */
bool tl_section_open(tl_own_section *section, const tl_read_plan *plan, tl_stream *stream,
                     tl_context *context, tl_error *error);
/* Writes the handover, of which the reader gives its own part of the account and the tail, and frees. */
void tl_section_close(tl_own_section *section, tl_context *context, tl_handover handover);
