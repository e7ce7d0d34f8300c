/* The public structs grow at their ends, so a caller's may be shorter or longer than ours. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <tracelode/record.h>

/* Copies what both know, and zeroes the rest. Fails if the caller has set a member that is newer than we. */
static inline bool rec_read_sized(void *own, size_t own_size, const void *given, tl_error *error) {
    memset(own, 0, own_size);
    if (!given)
        return true;
    size_t size = *(const size_t *)given;
    if (size < 2 * sizeof size || size > 4096)
        return tl_fail(error, TL_ERROR_USAGE, "a struct's size is not set: make it with TL_SIZED");
    memcpy(own, given, TL_MIN(size, own_size));
    for (size_t i = own_size; i < size; i++)
        if (((const char *)given)[i])
            return tl_fail(error, TL_ERROR_USAGE, "an option needs a newer version of the recorder");
    return true;
}
