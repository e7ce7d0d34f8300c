/* What DFTracer's records mean, each by itself. Arguments are the raw, padded text of an object. */
#pragma once

#include "formats/json/decode.h"
#include "model/events.h"

/* Set on a host or a file that is still the text of a hash. */
#define TL_IS_HASH (UINT32_C(1) << 31)

/* Nanoseconds in the unit that a CM record sets; 0 if it sets none, and -1 for one that we do not know. */
int64_t tl_dftracer_time_unit(tl_slice args);
/* Whether metadata of that name bears on those columns. */
bool tl_dftracer_wants(tl_slice name, unsigned columns);
/* Fills the event's host and file from its arguments. False if those are malformed. */
bool tl_dftracer_places(tl_json_decoder *json, tl_string_cache *strings, unsigned columns, tl_event *event);
/* Fills the calls, and the event's duration with their total. False without a usable count. */
bool tl_dftracer_aggregate(tl_json_decoder *json, int64_t unit_ns, tl_event *event, tl_calls *calls);
