/* An event as it waits in the sorter to be written. */
#pragma once

#include "model/events.h"

/* What the events are made ready for. */
typedef enum { EXPORT_ROWS, EXPORT_CHROME, EXPORT_DFTRACER } export_dialect;

/* DFTracer has no letter for it. */
enum { EXPORT_PHASE_AGGREGATE = 3 };

/* A hash that an event's arguments use. */
typedef struct {
    tl_string_id hash, text;
    uint32_t kind; /* the first letter of FH, HH or SH */
} export_definition;

/* After it come an aggregate's calls, the definitions, and the texts of `args` and `extra`. */
typedef struct {
    const tl_source *source;
    uint64_t position, id;
    int64_t ts, dur, pid, tid, cpu, rank;
    tl_string_id name, cat, host, file;
    uint32_t args_length, extra_length, definition_count;
    uint8_t kind;
    char phase; /* to be written; `b` with a duration stands for the pair */
} export_event;

static inline const tl_calls *export_calls_of(const export_event *event) {
    return (const tl_calls *)(event + 1);
}

static inline const export_definition *export_definitions_of(const export_event *event) {
    return (const export_definition *)(export_calls_of(event) + (event->kind == TL_AGGREGATE));
}

static inline tl_slice export_args_of(const export_event *event) {
    return (tl_slice){(const char *)(export_definitions_of(event) + event->definition_count),
                      event->args_length};
}

static inline tl_slice export_extra_of(const export_event *event) {
    return (tl_slice){export_args_of(event).data + event->args_length, event->extra_length};
}

static inline size_t export_size_of(const export_event *event) {
    return (size_t)(export_extra_of(event).data - (const char *)event) + event->extra_length;
}
