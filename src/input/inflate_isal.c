#include "input/inflate.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

struct tl_inflater {
    struct inflate_state state;
};

tl_inflater *tl_inflater_new(void) {
    tl_inflater *inflater = malloc(sizeof *inflater);
    if (inflater)
        tl_inflater_reset(inflater);
    return inflater;
}

void tl_inflater_free(tl_inflater *inflater) {
    free(inflater);
}

void tl_inflater_reset(tl_inflater *inflater) {
    isal_inflate_init(&inflater->state);
    inflater->state.crc_flag = ISAL_GZIP;
}

tl_inflate_status tl_inflate(tl_inflater *inflater, tl_slice *in, char *out, size_t *length) {
    struct inflate_state *state = &inflater->state;
    state->next_in = (uint8_t *)in->data;
    state->avail_in = (uint32_t)in->length;
    state->next_out = (uint8_t *)out;
    state->avail_out = (uint32_t)*length;
    int status = isal_inflate(state);
    *in = tl_slice_from(*in, in->length - state->avail_in);
    *length -= state->avail_out;
    if (status < 0)
        return status == ISAL_INCORRECT_CHECKSUM ? TL_INFLATE_BAD_CHECKSUM : TL_INFLATE_BAD_DATA;
    return state->block_state == ISAL_BLOCK_FINISH ? TL_INFLATE_END : TL_INFLATE_MORE;
}
