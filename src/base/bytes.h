/* Slices of bytes, word loads and hashing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TL_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define TL_LIKELY(test) __builtin_expect(!!(test), 1)
#define TL_UNLIKELY(test) __builtin_expect(!!(test), 0)
#define TL_INLINE static inline __attribute__((always_inline))

/* Buffers and arenas keep this many readable bytes after their contents, so that inner loops can load
 * whole words and vectors. A function that relies on it says that its text is "padded". */
enum { TL_PADDING = 192 };

/* Aligned to 8 only, so that they can lie in the values of a map. */
__extension__ typedef __int128 tl_i128 __attribute__((aligned(8)));
__extension__ typedef unsigned __int128 tl_u128 __attribute__((aligned(8)));

typedef struct {
    const char *data;
    size_t length;
} tl_slice;

#define TL_LITERAL(text) ((tl_slice){(text), sizeof(text) - 1})

static inline tl_slice tl_slice_of(const char *text) {
    return (tl_slice){text, strlen(text)};
}

static inline tl_slice tl_slice_between(const char *begin, const char *end) {
    return (tl_slice){begin, (size_t)(end - begin)};
}

static inline const char *tl_slice_end(tl_slice slice) {
    return slice.length ? slice.data + slice.length : slice.data;
}

static inline tl_slice tl_slice_from(tl_slice slice, size_t offset) {
    return (tl_slice){slice.data + offset, slice.length - offset};
}

static inline bool tl_slice_starts(tl_slice slice, tl_slice prefix) {
    if (!prefix.length || slice.length < prefix.length)
        return !prefix.length;
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): only an empty slice has no data */
    return !memcmp(slice.data, prefix.data, prefix.length);
}

static inline bool tl_slice_equal(tl_slice a, tl_slice b) {
    return a.length == b.length && tl_slice_starts(a, b);
}

static inline bool tl_slice_is(tl_slice slice, const char *text) {
    return tl_slice_equal(slice, tl_slice_of(text));
}

/* `text` is not empty. Most slices are a line long, where memmem's table costs more than the search. The
 * middle byte is sought since the first is often a blank or a quote. */
static inline const char *tl_slice_find(tl_slice slice, const char *text) {
    size_t length = strlen(text);
    size_t middle = length / 2;
    for (size_t at = 0; at + length <= slice.length; at++) {
        const char *found = memchr(slice.data + at + middle, text[middle], slice.length - length - at + 1);
        if (!found || !memcmp(found - middle, text, length))
            return found ? found - middle : NULL;
        at = (size_t)(found - slice.data) - middle;
    }
    return NULL;
}

static inline bool tl_slice_has(tl_slice slice, const char *text) {
    return tl_slice_find(slice, text) != NULL;
}

static inline int tl_slice_compare(tl_slice a, tl_slice b) {
    int order = a.length && b.length ? memcmp(a.data, b.data, TL_MIN(a.length, b.length)) : 0;
    return order ? order : TL_ORDER(a.length, b.length);
}

static inline bool tl_is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

/* Eight bytes, the first in the lowest bits. */
static inline uint64_t tl_load64(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

static inline uint64_t tl_hash_mix(uint64_t hash, uint64_t word) {
    tl_u128 product = (tl_u128)(hash ^ word ^ 0x5851F42D4C957F2DU) * 0x9E3779B97F4A7C15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t tl_hash_slice(tl_slice slice) {
    uint64_t hash = tl_hash_mix(0, slice.length);
    size_t at = 0;
    for (; at + 8 <= slice.length; at += 8)
        hash = tl_hash_mix(hash, tl_load64(slice.data + at));
    uint64_t rest = 0;
    for (; at < slice.length; at++)
        rest = rest << 8 | (unsigned char)slice.data[at];
    return tl_hash_mix(hash, rest);
}
