#include "record/clock.h"

#include <stdio.h>
#include <time.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

bool rec_has_counter;

static int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int64_t tl_record_now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t rec_epoch_offset(void) {
    return read_clock(CLOCK_REALTIME) - tl_record_now();
}

static bool counter_is_steady(void) {
#if defined(__x86_64__)
    /* Linux withdraws a counter that differs between cores, which the processor cannot know. */
    char sources[256];
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");
    bool is_known = file && fgets(sources, sizeof sources, file);
    if (file)
        fclose(file);
    if (is_known)
        return !strncmp(sources, "tsc", 3) || strstr(sources, " tsc");
    enum { INVARIANT_COUNTER = 1 << 8 };
    unsigned unused;
    unsigned features;
    return __get_cpuid(0x80000007, &unused, &unused, &unused, &features) && features & INVARIANT_COUNTER;
#else
    return true;
#endif
}

void rec_clock_choose(bool is_portable) {
    rec_has_counter = !is_portable && counter_is_steady();
}

/* The tightest of three tries, since one may be interrupted. */
rec_moment rec_moment_now(void) {
    rec_moment best = {0};
    int64_t least_spread = INT64_MAX;
    for (int i = 0; i < 3; i++) {
        int64_t before = rec_ticks();
        int64_t ns = tl_record_now();
        int64_t spread = rec_ticks() - before;
        if (spread < least_spread) {
            least_spread = spread;
            best = (rec_moment){rec_has_counter ? before + spread / 2 : ns, ns};
        }
    }
    return best;
}
