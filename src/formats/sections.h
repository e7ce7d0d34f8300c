/* Several processes can read one source, each a section of it.
 *
 * A section's reader delivers the events that it can settle alone, and leaves the rest in a handover. Every
 * process then joins all handovers, as the stitching of chunks would, and one delivers the events that come
 * of that. Where events need what earlier sections define, a survey goes first: the same, without events. */
#pragma once

#include "input/cut.h"

/* One source, as one process sees it. */
typedef struct {
    tl_source *source;
    size_t format;
    size_t count;
    size_t own; /* this process's section; `count` if it has none */

    /* Of a file. */
    const tl_packing *packing;
    uint64_t begin, end; /* the cuts around its own section */
    tl_buffer head;      /* the first plain bytes, which tell the format */

    bool is_surveyed;
    tl_slice *handovers; /* of each section, in the last round; padded */
    tl_buffer handover;  /* its own, which the reader writes as it closes */
    /* The sections would not give what reading the source whole gives, so that must be done. */
    atomic_bool has_failed;
} tl_sections;
