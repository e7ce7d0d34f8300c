#include "input/inflate.h"

#include <stdlib.h>
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };

struct tl_inflater {
    z_stream state;
};

tl_inflater *tl_inflater_new(void) {
    tl_inflater *inflater = calloc(1, sizeof *inflater);
    if (inflater && inflateInit2(&inflater->state, GZIP_WINDOW_BITS) == Z_OK)
        return inflater;
    free(inflater);
    return NULL;
}

void tl_inflater_free(tl_inflater *inflater) {
    if (inflater)
        inflateEnd(&inflater->state);
    free(inflater);
}

void tl_inflater_reset(tl_inflater *inflater) {
    inflateReset(&inflater->state);
}

tl_inflate_status tl_inflate(tl_inflater *inflater, tl_slice *in, char *out, size_t *length) {
    z_stream *state = &inflater->state;
    state->next_in = (Bytef *)in->data;
    state->avail_in = (uInt)in->length;
    state->next_out = (Bytef *)out;
    state->avail_out = (uInt)*length;
    int status = inflate(state, Z_NO_FLUSH);
    *in = tl_slice_from(*in, in->length - state->avail_in);
    *length -= state->avail_out;
    if (status == Z_STREAM_END)
        return TL_INFLATE_END;
    if (status == Z_OK || status == Z_BUF_ERROR)
        return TL_INFLATE_MORE;
    bool checksum = state->msg && (!strcmp(state->msg, "incorrect data check") ||
                                   !strcmp(state->msg, "incorrect length check"));
    return checksum ? TL_INFLATE_BAD_CHECKSUM : TL_INFLATE_BAD_DATA;
}
