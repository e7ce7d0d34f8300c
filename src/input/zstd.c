#include "input/stream.h"

#include <zstd.h>
#include <zstd_errors.h>

/* A frame's window is held in memory. This is 1 GiB, which `zstd --long=30` uses. */
enum { LARGEST_WINDOW_BITS = 30 };

typedef struct {
    tl_stream stream;
    ZSTD_DCtx *decoder;
    bool in_frame, has_stopped;
} zstd_stream;

static void stop(zstd_stream *zstd, size_t status) {
    tl_stream *stream = &zstd->stream;
    zstd->has_stopped = true;
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        stream->source->reading.notices.failed = true;
    else if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        tl_source_notice(stream->source, TL_NOTICE_UNREADABLE, (int64_t)stream->produced, 1,
                         "the zstd window passes the limit of 1 GiB; decompress it with zstd --long=31");
    else if (ZSTD_isError(status))
        tl_source_notice(stream->source, TL_NOTICE_DAMAGED, (int64_t)stream->produced, 1,
                         "the zstd data cannot be read further: %s", ZSTD_getErrorName(status));
    else if (zstd->in_frame)
        tl_source_notice(stream->source, TL_NOTICE_TRUNCATED, (int64_t)stream->produced, 1,
                         "the zstd data is cut short");
}

/* A call that fails does not say what it wrote, so sound blocks would be lost with a bad one. Hence no
 * call both reads and writes: with no room for output, the decoder stops after one block. */
static size_t produce_zstd(tl_stream *stream, char *out, size_t capacity) {
    zstd_stream *zstd = (zstd_stream *)stream;
    while (!zstd->has_stopped) {
        ZSTD_outBuffer output = {out, capacity, 0};
        size_t status =
            zstd->in_frame ? ZSTD_decompressStream(zstd->decoder, &output, &(ZSTD_inBuffer){"", 0, 0}) : 0;
        if (output.pos)
            return output.pos;
        tl_slice bytes = tl_stream_peek(stream->inner, 1);
        if (bytes.length && !ZSTD_isError(status)) {
            ZSTD_inBuffer input = {bytes.data, bytes.length, 0};
            status = ZSTD_decompressStream(zstd->decoder, &(ZSTD_outBuffer){out, 0, 0}, &input);
            tl_stream_skip(stream->inner, input.pos);
            zstd->in_frame = status != 0;
        }
        if (!bytes.length || ZSTD_isError(status))
            stop(zstd, status);
    }
    return 0;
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
