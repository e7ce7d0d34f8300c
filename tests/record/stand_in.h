/* A GPU, its driver and CUPTI, as far as the recorder can tell. STAND_IN_FAILS=N makes cuptiSubscribe give N.
 */
#pragma once

#include <tracelode/tracelode.h>

/* A call of the driver by that name, which queues `records` pieces of work of `ns` each. With a negative `ns`
 * they have no times. `name` is the kernel's, and also tells graphs apart; it must last. */
TL_API void stand_in_call(const char *function, const char *name, int records, int64_t ns, int result);
/* The GPU finishes that many pieces, which then wait in CUPTI for a flush. */
TL_API void stand_in_run(int count);
/* CUPTI hands over what is finished, as it does by itself when a buffer is full. */
TL_API void stand_in_deliver(void);
/* CUPTI loses that many of the oldest pieces. */
TL_API void stand_in_drop(int count);
