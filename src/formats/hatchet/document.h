/* A Hatchet file: [root, devices], where each node has a frame, metrics and children. */
#pragma once

#include "formats/json/chunks.h"

typedef struct {
    tl_json_token name;
    tl_slice metrics; /* an object, or empty */
    uint32_t end;     /* the index after its last descendant */
} hatchet_node;

typedef struct {
    TL_ARRAY(hatchet_node) nodes; /* each before its descendants */
    tl_slice devices, lost;       /* objects, or empty */
    tl_json_status status;
    const char *stop; /* where reading ended */
    bool failed;      /* for want of memory */
} hatchet_document;

/* Keeps the nodes that come before any fault. */
hatchet_document hatchet_parse(tl_slice text);

/* What a device can do at best, in a second; 0 where that is not known. */
typedef struct {
    double flops8; /* of 8 bits; for wider numbers, less in proportion */
    double bytes;
} hatchet_peaks;

/* `type` is empty for a device of any type. */
hatchet_peaks hatchet_peaks_of(tl_slice devices, tl_slice type, tl_slice id);

/* Gives an aggregate for each region, and notices to the source. */
bool hatchet_add_regions(const hatchet_document *document, tl_source *source, tl_rows *rows,
                         const tl_sink *sink, tl_error *error);
