#pragma once

#include <tracelode/tracelode.h>

#define TL_PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))

void tl_error_set(tl_error *error, tl_status status, const char *format, ...) TL_PRINTF(3);

/* Both are false, so that a caller can write `return tl_fail(...)`. */
#define tl_fail(error, ...) (tl_error_set((error), __VA_ARGS__), false)

static inline bool tl_out_of_memory(tl_error *error) {
    return tl_fail(error, TL_ERROR_MEMORY, "out of memory");
}
