/* The spans of one request may overlap without nesting. Under one id, Perfetto would end them wrongly, so
 * they are spread over lanes in which they nest. */
#pragma once

#include "base/map.h"
#include "export/event.h"

typedef struct {
    tl_map stacks;   /* (source, id, lane) -> the ends of its open spans */
    size_t sweep_at; /* the count at which finished lanes are forgotten */
} export_lanes;

export_lanes export_lanes_make(void);
/* Spans come in time order. Gives the id for this one, as an event holds it; 0 without memory. */
uint64_t export_lanes_place(export_lanes *lanes, const export_event *span);
