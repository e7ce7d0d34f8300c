/* Compresses blocks of text side by side, each into a member of its own, and writes them in order. */
#pragma once

#include "base/buffer.h"

typedef enum { EXPORT_PLAIN, EXPORT_GZIP, EXPORT_ZSTD } export_compression;

typedef struct {
    export_compression compression;
    size_t jobs;
    /* Any thread may call it, one at a time, until the packer is drained. */
    bool (*write)(void *context, tl_slice bytes, tl_error *error);
    void *context;

    struct export_block *blocks; /* a ring */
    uint64_t added, written;
} export_packer;

/* Takes the text, and leaves an empty buffer in its place. */
bool export_packer_add(export_packer *packer, tl_buffer *text, tl_error *error);
/* Writes all that was added. */
bool export_packer_drain(export_packer *packer, tl_error *error);
void export_packer_free(export_packer *packer);
