#include "input/crc.h"

#include <immintrin.h>

enum { WIDTH = 32, LANES = TL_CRC_BLOCK / WIDTH };

/* x^(1024 + 32) and x^(1024 - 32) modulo gzip's polynomial, in its order of bits. They move the halves of 16
 * bytes on by one block. */
#define LOW_FACTOR 0x1E88EF372
#define HIGH_FACTOR 0x14A7FE880

TL_INLINE __m256i load(const void *bytes) {
    return _mm256_loadu_si256(bytes);
}

__attribute__((target("vpclmulqdq"))) void tl_crc_fold_avx2(uint32_t crc, tl_slice blocks,
                                                            uint8_t folded[TL_CRC_BLOCK]) {
    const __m256i factors = _mm256_setr_epi64x(LOW_FACTOR, HIGH_FACTOR, LOW_FACTOR, HIGH_FACTOR);
    __m256i lanes[LANES];
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = load(blocks.data + i * WIDTH);
    lanes[0] = _mm256_xor_si256(lanes[0], _mm256_setr_epi64x(~crc, 0, 0, 0));
    for (size_t at = TL_CRC_BLOCK; at < blocks.length; at += TL_CRC_BLOCK)
        for (size_t i = 0; i < LANES; i++) {
            __m256i moved = _mm256_xor_si256(_mm256_clmulepi64_epi128(lanes[i], factors, 0x00),
                                             _mm256_clmulepi64_epi128(lanes[i], factors, 0x11));
            lanes[i] = _mm256_xor_si256(moved, load(blocks.data + at + i * WIDTH));
        }
    for (size_t i = 0; i < LANES; i++)
        _mm256_storeu_si256((void *)(folded + i * WIDTH), lanes[i]);
}
