#include "index/codec.h"

#include "model/events.h"

/* Level 1 would save a fifth of the bytes, and cost a tenth more time to read. */
enum { LEVEL = -1, SAMPLES = 32, THOUSAND = 1000 };
/* A fuzzer's changes to compressed bytes would try zstd, and not our decoders. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { SMALLEST_COMPRESSED = 1 << 20 };
#else
enum { SMALLEST_COMPRESSED = 64 };
#endif
/* A zstd block of 128 KiB takes 4 bytes at least. */
enum { BEST_RATIO = 32 << 10 };
enum { IS_DELTA = 1, HAS_NONE = 2, IN_THOUSANDS = 4, WIDTH_SHIFT = 3 };

void index_codec_free(index_codec *codec) {
    tl_compressor_free(&codec->compressor);
    tl_buffer_free(&codec->planes);
    *codec = (index_codec){0};
}

/* The plain size, then the stored bytes, which are as many only if they are not compressed. */
void index_pack_bytes(index_codec *codec, tl_slice bytes, tl_buffer *out) {
    enum { LENGTH_ROOM = 10 };
    tl_wire_add_number(out, bytes.length);
    char *room = bytes.length >= SMALLEST_COMPRESSED ? tl_buffer_room(out, bytes.length + LENGTH_ROOM) : NULL;
    size_t size = room ? tl_compress(&codec->compressor, bytes, LEVEL, room + LENGTH_ROOM) : 0;
    if (!size) {
        tl_wire_add_text(out, bytes);
        return;
    }
    tl_wire_add_number(out, size);
    memmove(out->data + out->length, room + LENGTH_ROOM, size);
    out->length += size;
}

void index_unpack_bytes(index_codec *codec, tl_wire *wire, tl_buffer *out) {
    uint64_t size = tl_wire_number(wire);
    tl_slice stored = tl_wire_text(wire);
    wire->is_broken |= size / BEST_RATIO > stored.length;
    if (wire->is_broken || size == stored.length) {
        tl_buffer_add(out, stored);
        return;
    }
    char *room = tl_buffer_room(out, size);
    tl_status status = room ? tl_decompress(&codec->compressor, stored, room, size) : TL_ERROR_MEMORY;
    if (status == TL_ERROR_MEMORY)
        out->failed = true;
    else if (status == TL_OK)
        out->length += size;
    else
        wire->is_broken = true;
}

static unsigned bits_of(uint64_t number) {
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

static bool favours_deltas(const int64_t *values, size_t count, int64_t least) {
    unsigned plain = 0;
    unsigned deltas = 0;
    for (size_t i = 1; i < count; i += count / SAMPLES + 1) {
        plain += bits_of((uint64_t)values[i] - (uint64_t)least);
        deltas += bits_of(tl_zigzag((int64_t)((uint64_t)values[i] - (uint64_t)values[i - 1]))) + 2;
    }
    return deltas < plain;
}

static bool divides(const int64_t *values, size_t count, int64_t least) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != TL_NONE && ((uint64_t)values[i] - (uint64_t)least) % THOUSAND)
            return false;
    return true;
}

/* Replaces values by codes, and gives all their bits. Where there is a TL_NONE, its code is 0. */
TL_INLINE uint64_t encode_as(int64_t *values, size_t count, int64_t least, unsigned form) {
    uint64_t bits = 0;
    uint64_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t distance = (uint64_t)values[i] - (uint64_t)least;
        distance = form & IN_THOUSANDS ? distance / THOUSAND : distance;
        uint64_t code = form & IS_DELTA        ? tl_zigzag((int64_t)(distance - previous))
                        : !(form & HAS_NONE)   ? distance
                        : values[i] == TL_NONE ? 0
                                               : distance + 1;
        previous = distance;
        values[i] = (int64_t)code;
        bits |= code;
    }
    return bits;
}

/* Compiled for each usual form. */
static uint64_t encode(int64_t *values, size_t count, int64_t least, unsigned form) {
    switch (form) {
    case 0: return encode_as(values, count, least, 0);
    case IS_DELTA: return encode_as(values, count, least, IS_DELTA);
    case IN_THOUSANDS: return encode_as(values, count, least, IN_THOUSANDS);
    case IS_DELTA | IN_THOUSANDS: return encode_as(values, count, least, IS_DELTA | IN_THOUSANDS);
    default: return encode_as(values, count, least, form);
    }
}

/* Of those that are not TL_NONE, which becomes the greatest here. Two chains run side by side. */
static int64_t least_of(const int64_t *values, size_t count, bool *has_none) {
    int64_t least[2] = {INT64_MAX, INT64_MAX};
    int64_t greatest = INT64_MIN;
    for (size_t i = 0; i < count; i += 2) {
        int64_t first = (int64_t)((uint64_t)values[i] - 1);
        int64_t second = (int64_t)((uint64_t)values[TL_MIN(i + 1, count - 1)] - 1);
        least[0] = TL_MIN(least[0], first);
        least[1] = TL_MIN(least[1], second);
        greatest = TL_MAX(greatest, TL_MAX(first, second));
    }
    *has_none = greatest == INT64_MAX;
    return TL_MIN(least[0], least[1]) + 1;
}

static void cut_plane(const int64_t *restrict codes, size_t count, unsigned byte, uint8_t *restrict plane) {
    for (size_t i = 0; i < count; i++)
        plane[i] = (uint8_t)((uint64_t)codes[i] >> 8 * byte);
}

void index_pack_integers(index_codec *codec, int64_t *values, size_t count, tl_buffer *out) {
    if (count < 2 || !memcmp(values, values + 1, (count - 1) * sizeof *values)) {
        tl_wire_add_number(out, 0);
        tl_wire_add_signed(out, count ? values[0] : 0);
        return;
    }
    bool has_none;
    int64_t least = least_of(values, count, &has_none);
    unsigned form = has_none ? HAS_NONE : favours_deltas(values, count, least) ? IS_DELTA : 0;
    form |= divides(values, count, least) ? IN_THOUSANDS : 0;
    unsigned width = (bits_of(encode(values, count, least, form)) + 7) / 8;
    tl_wire_add_number(out, form | width << WIDTH_SHIFT);
    tl_wire_add_signed(out, least);
    codec->planes.length = 0;
    char *plane = tl_buffer_room(&codec->planes, count);
    out->failed |= !plane;
    for (unsigned byte = 0; plane && byte < width; byte++) {
        cut_plane(values, count, byte, (uint8_t *)plane);
        index_pack_bytes(codec, (tl_slice){plane, count}, out);
    }
}

bool index_unpack_integers(index_codec *codec, tl_wire *wire, size_t count, index_integers *column) {
    unsigned form = (unsigned)tl_wire_below(wire, 9 << WIDTH_SHIFT);
    *column = (index_integers){.planes = column->planes,
                               .count = count,
                               .width = form >> WIDTH_SHIFT,
                               .is_delta = form & IS_DELTA,
                               .has_none = form & HAS_NONE,
                               .base = (uint64_t)tl_wire_signed(wire),
                               .scale = form & IN_THOUSANDS ? THOUSAND : 1};
    column->planes.length = 0;
    for (unsigned byte = 1; byte <= column->width && !wire->is_broken && !column->planes.failed; byte++) {
        index_unpack_bytes(codec, wire, &column->planes);
        wire->is_broken |= !column->planes.failed && column->planes.length != byte * count;
    }
    return !wire->is_broken && !column->planes.failed;
}

TL_INLINE uint64_t code_at(const uint8_t *planes, size_t stride, unsigned width, size_t row) {
    uint64_t code = 0;
    for (unsigned byte = 0; byte < width; byte++)
        code |= (uint64_t)planes[byte * stride + row] << 8 * byte;
    return code;
}

/* Compiled for each usual width. */
TL_INLINE void decode(index_integers *column, unsigned width, size_t count, int64_t *restrict out) {
    const uint8_t *restrict planes = (const uint8_t *)column->planes.data + column->next;
    size_t stride = column->count;
    uint64_t base = column->base;
    uint64_t scale = column->scale;
    if (column->is_delta) {
        for (size_t i = 0; i < count; i++) {
            base += (uint64_t)tl_unzigzag(code_at(planes, stride, width, i)) * scale;
            out[i] = (int64_t)base;
        }
        column->base = base;
    } else if (column->has_none) {
        for (size_t i = 0; i < count; i++) {
            uint64_t code = code_at(planes, stride, width, i);
            out[i] = code ? (int64_t)(base + (code - 1) * scale) : TL_NONE;
        }
    } else if (width <= sizeof(uint32_t)) {
        /* Products of 32-bit numbers can be taken in vectors. */
        for (size_t i = 0; i < count; i++)
            out[i] =
                (int64_t)(base + (uint64_t)(uint32_t)code_at(planes, stride, width, i) * (uint32_t)scale);
    } else {
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)(base + code_at(planes, stride, width, i) * scale);
    }
}

void index_read_integers(index_integers *column, size_t count, int64_t *out) {
    switch (column->width) {
    case 0:
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)column->base;
        break;
    case 1: decode(column, 1, count, out); break;
    case 2: decode(column, 2, count, out); break;
    case 3: decode(column, 3, count, out); break;
    case 4: decode(column, 4, count, out); break;
    default: decode(column, column->width, count, out);
    }
    column->next += count;
}
