/* From the given paths to a list of sources. */
#pragma once

#include "model/source.h"

typedef struct {
    TL_ARRAY(tl_source *) list;
    uint64_t total_bytes; /* 0 when a pipe makes it unknown */
} tl_sources;

/* Folders are walked in name order and links are followed. A file reached twice is read once. */
bool tl_sources_find(tl_sources *sources, char *const *paths, size_t count, tl_error *error);
void tl_sources_free(tl_sources *sources);
