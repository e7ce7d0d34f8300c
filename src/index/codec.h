/* How bytes and columns of integers are compressed.
 *
 * A column holds each value's distance from the least, or from the one before, in thousands where that is
 * exact. It is cut into planes, the first with each value's lowest byte, and each plane is compressed alone.
 */
#pragma once

#include "base/compressor.h"
#include "base/wire.h"

/* One thread's working space. A zeroed one is ready. */
typedef struct {
    tl_compressor compressor;
    tl_buffer planes;
} index_codec;

void index_codec_free(index_codec *codec);

/* These set `out->failed` without memory. The values may be TL_NONE, and are overwritten. */
void index_pack_bytes(index_codec *codec, tl_slice bytes, tl_buffer *out);
void index_pack_integers(index_codec *codec, int64_t *values, size_t count, tl_buffer *out);

/* Adds to `out`. Damage breaks the wire. */
void index_unpack_bytes(index_codec *codec, tl_wire *wire, tl_buffer *out);

/* A column that is read from its start, a stretch at a time. A zeroed one is ready. */
typedef struct {
    tl_buffer planes;
    size_t count, next;
    unsigned width; /* planes */
    bool is_delta, has_none;
    uint64_t base, scale;
} index_integers;

/* False if the wire broke or memory ran out. */
bool index_unpack_integers(index_codec *codec, tl_wire *wire, size_t count, index_integers *column);
void index_read_integers(index_integers *column, size_t count, int64_t *out);
