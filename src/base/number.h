/* Numbers to and from text: exact, and blind to the host's locale. */
#pragma once

#include "base/buffer.h"

/* The length of the decimal number, -1.5e3 at its fullest, that starts the text; or 0. */
size_t tl_number_length(tl_slice text);
/* 12.0, as data frames write whole numbers, becomes 12. Other text stays as it is. */
tl_slice tl_without_zero_fraction(tl_slice text);
/* The number times `factor` (below 2^44), rounded half away from zero. False if the text is not just a
 * number, or the product does not fit; INT64_MIN does not. */
bool tl_parse_scaled(tl_slice text, uint64_t factor, int64_t *out);
/* TL_INT or TL_UINT for integers that fit, else TL_REAL; TL_NULL if the text is no finite number. */
tl_value tl_parse_number(tl_slice text);

/* Earlier times are taken to be on a clock that starts at boot, or with the trace. */
#define TL_YEAR_2000_NS INT64_C(946684800000000000)

typedef enum { TL_MEASURE_NONE, TL_MEASURE_TIME, TL_MEASURE_SIZE } tl_measure;

/* Nanoseconds or bytes in a unit such as "ms" or "KiB"; 0 if there is no such unit. */
uint64_t tl_unit_factor(tl_slice unit, tl_measure *measure);
/* A number with an optional unit of that measure, in ns or bytes. A bare one counts `bare_factor` each. */
bool tl_parse_quantity(tl_slice text, tl_measure measure, uint64_t bare_factor, int64_t *out);

/* Writes up to 20 bytes, and returns their end. */
char *tl_put_uint(char *out, uint64_t number);
/* Exactly `digits` digits, with leading zeros. */
char *tl_put_digits(char *out, uint64_t number, size_t digits);
void tl_add_uint(tl_buffer *out, uint64_t number);
void tl_add_int(tl_buffer *out, int64_t number);
/* Text that reads back as the same finite double. */
void tl_add_real(tl_buffer *out, double number);
/* As printf's %.*g. */
void tl_add_rounded(tl_buffer *out, double number, int digits);

/* The value of 1 to 8 digits of padded text. */
TL_INLINE uint64_t tl_digits8(const char *text, size_t count) {
    uint64_t word = tl_load64(text) << (64 - 8 * count) & 0x0F0F0F0F0F0F0F0FU;
    word = (word * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FFU;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFFU;
    return word * (1 + (UINT64_C(10000) << 32)) >> 32;
}

/* The value of 1 to 19 digits of padded text. */
TL_INLINE uint64_t tl_digits(const char *text, size_t count) {
    if (count <= 8)
        return tl_digits8(text, count);
    uint64_t low = tl_digits8(text + count - 8, 8);
    if (count <= 16)
        return tl_digits8(text, count - 8) * 100000000 + low;
    return (tl_digits8(text, count - 16) * 100000000 + tl_digits8(text + count - 16, 8)) * 100000000 + low;
}
