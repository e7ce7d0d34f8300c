/* Which entry, of which shelf, stands for each of a run's sources. */
#pragma once

#include "index/index.h"
#include "index/shelf.h"

typedef struct {
    const index_entry *entry; /* NULL if there is none for the source as it is now */
    bool has_changed;         /* there is one for its path */
    bool is_incomplete;       /* it has entries for only some of its sections */
    bool has_shelf;           /* of a folder above it, or a given one */
} index_match;

struct tl_index {
    const tl_sources *sources;
    TL_ARRAY(index_shelf) shelves;
    index_match *matches; /* one for each source */
    uint64_t company;     /* of the stamps of them all */
    bool is_suspended, is_explained;
    size_t known_faults;
};

/* NULL if the source has none that is sound and up to date. Of one in sections, the last section's. */
const index_entry *tl_index_entry(const tl_index *index, const tl_source *source);
static inline size_t index_blocks_of_all(const index_entry *entry) {
    size_t count = 0;
    for (; entry; entry = entry->earlier)
        count += entry->block_count;
    return count;
}

/* By its real path; NULL if it was not met. */
const index_shelf *tl_index_shelf(const tl_index *index, const char *folder);
/* Marks the segments whose strings are damaged. Fails only for want of memory. */
bool tl_index_check_strings(tl_index *index, tl_error *error);
