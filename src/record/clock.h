/* Scopes read the processor's counter. Its ticks become nanoseconds later, between two moments at which both
 * clocks were read: so nothing is calibrated, and no error builds up. */
#pragma once

#include "base/bytes.h"

#include <tracelode/record.h>

typedef struct {
    int64_t ticks, ns;
} rec_moment;

/* False if the counter is absent or unsteady. Ticks are then nanoseconds. */
extern bool rec_has_counter;

void rec_clock_choose(bool is_portable);
rec_moment rec_moment_now(void);
/* What to add to a monotonic time, for the time since 1970. */
int64_t rec_epoch_offset(void);

TL_INLINE int64_t rec_counter(void) {
#if defined(__x86_64__)
    return (int64_t)__builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    int64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return tl_record_now();
#endif
}

static inline int64_t rec_ticks(void) {
    return rec_has_counter ? rec_counter() : tl_record_now();
}
