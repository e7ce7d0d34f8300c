/* Finds the starts of lines 64 bytes at a time. This file alone is compiled for AVX2. */
#include "formats/timers/openings.h"

#include <immintrin.h>

enum { BLOCK_BYTES = 64, VECTOR_BYTES = 32 };

/* A bit for each byte of the block that is in the range. */
TL_INLINE uint64_t bytes_between(const char *block, char low, char high) {
    uint64_t bits = 0;
    for (size_t at = 0; at < BLOCK_BYTES; at += VECTOR_BYTES) {
        __m256i bytes = _mm256_loadu_si256((const void *)(block + at));
        __m256i above = _mm256_sub_epi8(bytes, _mm256_set1_epi8(low));
        __m256i fits =
            low == high
                ? _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(low))
                : _mm256_cmpeq_epi8(_mm256_min_epu8(above, _mm256_set1_epi8((char)(high - low))), above);
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(fits) << at;
    }
    return bits;
}

/* Moves each mark to the end of the run of bits that it starts, as a carry moves in a sum. `*carry` brings a
 * mark from the block before, and takes one to the next. */
TL_INLINE uint64_t pass_runs(uint64_t marks, uint64_t runs, bool *carry) {
    uint64_t sum;
    *carry = __builtin_add_overflow(runs, marks | *carry, &sum);
    return sum & ~runs;
}

TL_INLINE unsigned has_pair(const timer_openings *openings, const char *block, uint64_t marks) {
    return openings->has_pair[(uint16_t)tl_load64(block + _tzcnt_u64(marks))];
}

/* The first of the marked bytes that has an opening, or NULL. */
TL_INLINE const char *first_opening(const timer_openings *openings, const char *block, uint64_t marks) {
    /* A block seldom starts more than three lines, and looking at three costs less than a wrong guess at how
     * many. With no mark left, the byte after the block is looked at, which does no harm. */
    uint64_t second = _blsr_u64(marks);
    uint64_t third = _blsr_u64(second);
    if (TL_LIKELY(!(has_pair(openings, block, marks) | has_pair(openings, block, second) |
                    has_pair(openings, block, third) | _blsr_u64(third))))
        return NULL;
    for (; marks; marks &= marks - 1)
        if (timer_openings_of(openings, block + __builtin_ctzll(marks)))
            return block + __builtin_ctzll(marks);
    return NULL;
}

const char *timer_pass_lines_avx2(const timer_openings *openings, const char *at, const char *end,
                                  char line_end) {
    bool in_indent = true;
    bool in_label = false;
    bool after_label = false;
    const char *found = NULL;
    const char *block = at;
    for (; !found && end - block >= BLOCK_BYTES; block += BLOCK_BYTES) {
        uint64_t breaks = bytes_between(block, line_end, line_end);
        uint64_t blanks = bytes_between(block, 0, ' ') & ~breaks;
        uint64_t digits = bytes_between(block, '0', '9');
        uint64_t firsts = pass_runs(breaks << 1, blanks, &in_indent);
        uint64_t colons = pass_runs(firsts & digits, digits, &in_label) & bytes_between(block, ':', ':');
        firsts |= pass_runs(colons << 1, blanks, &after_label);
        in_indent |= breaks >> (BLOCK_BYTES - 1);
        after_label |= colons >> (BLOCK_BYTES - 1);
        found = first_opening(openings, block, firsts & ~breaks);
    }
    const char *last_break = memrchr(at, line_end, (size_t)((found ? found : block) - at));
    return last_break ? last_break + 1 : at;
}
