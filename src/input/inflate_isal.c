/* ISA-L reads the header and inflates. The checksum is taken here, since that can be faster. */
#include "base/system.h"
#include "input/crc.h"
#include "input/inflate.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum { TRAILER_SIZE = 8 };

typedef struct {
    struct isal_gzip_header header;
    bool has_header;
    int failure; /* ISA-L's status, held back until all that precedes the fault is handed out */
    uint32_t crc, size;
    uint64_t trailer;
    size_t trailer_length;
} member;

struct tl_inflater {
    struct inflate_state state;
    member member;
    bool folds_crc;
};

/* With AVX-512, ISA-L's own routine is the faster. */
static bool can_fold_crc(void) {
#ifdef TL_HAVE_AVX2
    return tl_cpu_has_avx2() && __builtin_cpu_supports("vpclmulqdq") && !__builtin_cpu_supports("avx512f");
#else
    return false;
#endif
}

tl_inflater *tl_inflater_new(void) {
    tl_inflater *inflater = malloc(sizeof *inflater);
    if (!inflater)
        return NULL;
    inflater->folds_crc = can_fold_crc();
    tl_inflater_reset(inflater);
    return inflater;
}

void tl_inflater_free(tl_inflater *inflater) {
    free(inflater);
}

void tl_inflater_reset(tl_inflater *inflater) {
    isal_inflate_init(&inflater->state);
    inflater->member = (member){0};
    isal_gzip_header_init(&inflater->member.header);
}

static void add_to_checksum(tl_inflater *inflater, tl_slice bytes) {
    member *m = &inflater->member;
    m->size += (uint32_t)bytes.length;
#ifdef TL_HAVE_AVX2
    if (inflater->folds_crc && bytes.length >= TL_CRC_BLOCK) {
        tl_slice blocks = {bytes.data, bytes.length / TL_CRC_BLOCK * TL_CRC_BLOCK};
        uint8_t folded[TL_CRC_BLOCK];
        tl_crc_fold_avx2(m->crc, blocks, folded);
        m->crc = crc32_gzip_refl(UINT32_MAX, folded, sizeof folded);
        bytes = tl_slice_from(bytes, blocks.length);
    }
#endif
    m->crc = crc32_gzip_refl(m->crc, (const uint8_t *)bytes.data, bytes.length);
}

/* Its first bytes may be among the bits that ISA-L has read ahead. */
static int read_trailer(struct inflate_state *state, member *m) {
    if (state->read_in_length >= 8) {
        m->trailer_length = (size_t)state->read_in_length / 8;
        m->trailer = state->read_in >> state->read_in_length % 8;
        m->trailer &= UINT64_MAX >> 8 * (TRAILER_SIZE - m->trailer_length);
        state->read_in_length = 0;
    }
    for (; m->trailer_length < TRAILER_SIZE && state->avail_in; state->avail_in--)
        m->trailer |= (uint64_t)*state->next_in++ << 8 * m->trailer_length++;
    bool is_wrong = m->trailer_length == TRAILER_SIZE && m->trailer != ((uint64_t)m->size << 32 | m->crc);
    return is_wrong ? ISAL_INCORRECT_CHECKSUM : ISAL_DECOMP_OK;
}

/* Gives ISA-L's status. */
static int advance(tl_inflater *inflater) {
    struct inflate_state *state = &inflater->state;
    member *m = &inflater->member;
    int status = m->has_header ? ISAL_DECOMP_OK : isal_read_gzip_header(state, &m->header);
    m->has_header = status == ISAL_DECOMP_OK;
    if (m->has_header && state->block_state != ISAL_BLOCK_FINISH) {
        const char *start = (const char *)state->next_out;
        status = isal_inflate(state);
        add_to_checksum(inflater, tl_slice_between(start, (const char *)state->next_out));
    }
    return status >= 0 && state->block_state == ISAL_BLOCK_FINISH ? read_trailer(state, m) : status;
}

/* ISA-L inflates ahead into a buffer of its own, and gives that up when it meets a fault. */
static size_t take_inflated(struct inflate_state *state, char *out, size_t room) {
    size_t count = TL_MIN(room, (size_t)TL_MAX(state->tmp_out_valid - state->tmp_out_processed, 0));
    memcpy(out, state->tmp_out_buffer + state->tmp_out_processed, count);
    state->tmp_out_processed += (int32_t)count;
    return count;
}

tl_inflate_status tl_inflate(tl_inflater *inflater, tl_slice *in, char *out, size_t *length) {
    struct inflate_state *state = &inflater->state;
    member *m = &inflater->member;
    if (m->failure) {
        *length = take_inflated(state, out, *length);
    } else {
        state->next_in = (uint8_t *)in->data;
        state->avail_in = (uint32_t)in->length;
        state->next_out = (uint8_t *)out;
        state->avail_out = (uint32_t)*length;
        int status = advance(inflater);
        /* After some faults in a block's header, ISA-L's count has gone below 0. */
        bool has_overrun = state->avail_in > in->length;
        status = has_overrun ? ISAL_INVALID_BLOCK : status;
        *in = tl_slice_from(*in, has_overrun ? in->length : in->length - state->avail_in);
        *length -= state->avail_out;
        m->failure = TL_MIN(status, 0);
    }
    if (!m->failure)
        return m->trailer_length == TRAILER_SIZE ? TL_INFLATE_END : TL_INFLATE_MORE;
    if (state->tmp_out_processed < state->tmp_out_valid)
        return TL_INFLATE_MORE;
    return m->failure == ISAL_INCORRECT_CHECKSUM ? TL_INFLATE_BAD_CHECKSUM : TL_INFLATE_BAD_DATA;
}
