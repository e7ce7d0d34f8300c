#include "base/compressor.h"

#include <zstd.h>

size_t tl_compress(tl_compressor *c, tl_slice block, int level, char *out) {
    if (!c->compressing && !(c->compressing = ZSTD_createCCtx()))
        return 0;
    size_t size = ZSTD_compressCCtx(c->compressing, out, block.length - 1, block.data, block.length, level);
    return ZSTD_isError(size) ? 0 : size;
}

tl_status tl_decompress(tl_compressor *c, tl_slice packed, char *out, size_t size) {
    if (!c->decompressing && !(c->decompressing = ZSTD_createDCtx()))
        return TL_ERROR_MEMORY;
    size_t given = ZSTD_decompressDCtx(c->decompressing, out, size, packed.data, packed.length);
    return given == size ? TL_OK : TL_ERROR_INPUT;
}

void tl_compressor_free(tl_compressor *c) {
    ZSTD_freeCCtx(c->compressing);
    ZSTD_freeDCtx(c->decompressing);
    *c = (tl_compressor){0};
}
