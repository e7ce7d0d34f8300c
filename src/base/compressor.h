/* zstd for blocks whose plain size is kept beside them. A block that would not shrink is stored as it is. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* One thread's. A zeroed one is ready. */
typedef struct {
    void *compressing, *decompressing;
} tl_compressor;

/* `out` has room for the block, which is not empty. Gives the size there, or 0 if it is to stay as it is. */
size_t tl_compress(tl_compressor *compressor, tl_slice block, int level, char *out);
/* TL_ERROR_INPUT unless it gives exactly `size` bytes, or TL_ERROR_MEMORY. */
tl_status tl_decompress(tl_compressor *compressor, tl_slice packed, char *out, size_t size);
void tl_compressor_free(tl_compressor *compressor);
