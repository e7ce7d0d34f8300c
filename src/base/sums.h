/* Count, sum, mean and deviation of integers, kept exactly so that the order of adding never shows. */
#pragma once

#include "base/bytes.h"

typedef struct {
    uint64_t count;
    tl_i128 sum;
    tl_u128 squares;
    uint64_t squares_high; /* the third word */
} tl_sums;

static inline void tl_sums_add(tl_sums *sums, int64_t value) {
    tl_u128 square = (tl_u128)((tl_i128)value * value);
    sums->count++;
    sums->sum += value;
    sums->squares += square;
    sums->squares_high += sums->squares < square;
}

/* `times` is below 2^32. */
void tl_sums_add_repeated(tl_sums *sums, int64_t value, uint64_t times);
void tl_sums_merge(tl_sums *into, const tl_sums *from);
long double tl_sums_squares(const tl_sums *sums);
/* The sample deviation; it needs a count of 2. */
double tl_sums_deviation(const tl_sums *sums);

/* Sums of doubles and of their squares, in fixed point wide enough for any of them. */
enum { TL_REAL_LIMBS = 36 };

typedef struct {
    tl_i128 sum[TL_REAL_LIMBS], squares[2 * TL_REAL_LIMBS];
} tl_real_sums;

void tl_real_sums_add(tl_real_sums *sums, double value);
/* For integers beyond INT64_MAX, such as addresses, which a double would round. */
void tl_real_sums_add_whole(tl_real_sums *sums, uint64_t value);
void tl_real_sums_merge(tl_real_sums *into, const tl_real_sums *from);
long double tl_real_sums_total(const tl_real_sums *sums);
/* The sample deviation of `count` values, at least 2: those of `reals` and of `integers` together. */
double tl_real_sums_deviation(const tl_real_sums *reals, const tl_sums *integers, uint64_t count);
