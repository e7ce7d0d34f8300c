/* Sorting in memory by keys of two words. Time is close to linear whether they are nearly in order, as a
 * trace's times are, or in none, as hashes are. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
    uint64_t major, minor;
} tl_sort_key;

/* A signed number as a word of a key, and back. */
static inline uint64_t tl_sort_word(int64_t number) {
    return (uint64_t)number ^ (uint64_t)INT64_MIN;
}

static inline int64_t tl_sorted_number(uint64_t word) {
    return (int64_t)(word ^ (uint64_t)INT64_MIN);
}

static inline int tl_sort_key_compare(tl_sort_key a, tl_sort_key b) {
    return a.major != b.major ? TL_ORDER(a.major, b.major) : TL_ORDER(a.minor, b.minor);
}

typedef struct {
    tl_sort_key key;
    size_t place; /* of what it stands for */
} tl_sort_entry;

typedef struct {
    tl_sort_entry *spare; /* room for as many as are sorted */
    int (*break_tie)(size_t left_place, size_t right_place, const void *context); /* or NULL */
    const void *context;
    tl_error *error; /* if given, a cancelled call stops the sort */
} tl_sorting;

/* Entries that tie keep their order. False if it was stopped. */
bool tl_sort_entries(const tl_sorting *sorting, tl_sort_entry *entries, size_t count);
