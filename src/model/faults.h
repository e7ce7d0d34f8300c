/* Faults that a reader counts as it goes, and reports as notices at the end. */
#pragma once

#include "model/source.h"

typedef struct {
    uint64_t count;
    uint64_t first_offset;
} tl_sightings;

static inline void tl_sightings_add(tl_sightings *seen, uint64_t offset, uint64_t count) {
    if (count && (!seen->count || offset < seen->first_offset))
        seen->first_offset = offset;
    seen->count += count;
}

/* Of `kinds` kinds side by side. `shift` is added to the offsets of `from`. */
static inline void tl_sightings_merge(tl_sightings *into, const tl_sightings *from, size_t kinds,
                                      uint64_t shift) {
    for (size_t i = 0; i < kinds; i++)
        tl_sightings_add(&into[i], from[i].first_offset + shift, from[i].count);
}

/* A kind of fault. Each reader has a table of them. */
typedef struct {
    tl_notice_kind kind;
    bool skips_record;
    const char *message;
} tl_fault;

static inline void tl_report_faults(tl_source *source, const tl_fault *faults, const tl_sightings *seen,
                                    size_t kinds) {
    for (size_t i = 0; i < kinds; i++) {
        tl_notices_add(&source->reading.notices, faults[i].kind, source->path, (int64_t)seen[i].first_offset,
                       seen[i].count, faults[i].message);
        source->reading.skipped_records += faults[i].skips_record ? seen[i].count : 0;
    }
}
