#include "input/stream.h"

#include <zstd.h>

/* A frame's window is held in memory. This is 1 GiB, which `zstd --long=30` uses. */
enum { LARGEST_WINDOW_BITS = 30 };

typedef struct {
    tl_stream stream;
    ZSTD_DCtx *decoder;
    bool in_frame, broken;
} zstd_stream;

static size_t produce_zstd(tl_stream *stream, char *out, size_t capacity) {
    zstd_stream *zstd = (zstd_stream *)stream;
    ZSTD_outBuffer output = {out, capacity, 0};
    while (!output.pos && !zstd->broken) {
        tl_slice bytes = tl_stream_peek(stream->inner, 1);
        if (!bytes.length && !zstd->in_frame)
            break;
        ZSTD_inBuffer input = {bytes.data, bytes.length, 0};
        size_t status = ZSTD_decompressStream(zstd->decoder, &output, &input);
        tl_stream_skip(stream->inner, input.pos);
        zstd->in_frame = status != 0;
        zstd->broken = ZSTD_isError(status) || (!bytes.length && !output.pos && zstd->in_frame);
        if (ZSTD_isError(status))
            tl_source_notice(stream->source, TL_NOTICE_DAMAGED, (int64_t)stream->produced, 1,
                             "the zstd data cannot be read further: %s", ZSTD_getErrorName(status));
        else if (zstd->broken)
            tl_source_notice(stream->source, TL_NOTICE_TRUNCATED, (int64_t)stream->produced, 1,
                             "the zstd data is cut short");
    }
    return output.pos;
}

static void release_zstd(tl_stream *stream) {
    ZSTD_freeDCtx(((zstd_stream *)stream)->decoder);
}

tl_stream *tl_zstd_open(tl_stream *inner) {
    zstd_stream *zstd = tl_stream_layer(sizeof *zstd, inner, inner->source);
    if (!zstd)
        return NULL;
    zstd->stream.produce = produce_zstd;
    zstd->stream.release = release_zstd;
    zstd->decoder = ZSTD_createDCtx();
    if (!zstd->decoder) {
        tl_stream_close(&zstd->stream);
        return NULL;
    }
    ZSTD_DCtx_setParameter(zstd->decoder, ZSTD_d_windowLogMax, LARGEST_WINDOW_BITS);
    return &zstd->stream;
}
