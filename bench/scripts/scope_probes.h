/* A scope's begin and end, as LTTng-UST tracepoints. They carry a number, which is cheaper than a name. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER scope
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "scope_probes.h"

#if !defined(SCOPE_PROBES_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define SCOPE_PROBES_H

#include <lttng/tracepoint.h>

TRACEPOINT_EVENT(scope, begin, TP_ARGS(int, id), TP_FIELDS(ctf_integer(int, id, id)))
TRACEPOINT_EVENT(scope, end, TP_ARGS(int, id), TP_FIELDS(ctf_integer(int, id, id)))

#endif

#include <lttng/tracepoint-event.h>
