#include "base/sums.h"

#include <math.h>

void tl_sums_merge(tl_sums *into, const tl_sums *from) {
    into->count += from->count;
    into->sum += from->sum;
    into->squares += from->squares;
    into->squares_high += from->squares_high + (into->squares < from->squares);
}

void tl_sums_add_repeated(tl_sums *sums, int64_t value, uint64_t times) {
    tl_u128 square = (tl_u128)((tl_i128)value * value);
    tl_u128 upper = (square >> 64) * times + ((tl_u128)(uint64_t)square * times >> 64);
    tl_sums_merge(sums, &(tl_sums){times, (tl_i128)value * times, square * times, (uint64_t)(upper >> 64)});
}

long double tl_sums_squares(const tl_sums *sums) {
    return ldexpl((long double)sums->squares_high, 128) + (long double)sums->squares;
}

double tl_sums_deviation(const tl_sums *sums) {
    long double count = (long double)sums->count;
    long double spread = tl_sums_squares(sums) - (long double)sums->sum * (long double)sums->sum / count;
    /* That cancels badly when values are large and close. Around the whole part of the mean, the sum of
     * squares is exact modulo 2^128, and so exact when it is smaller. */
    if (spread < 0x1p126L) {
        tl_i128 centre = sums->sum / (tl_i128)sums->count;
        long double rest = (long double)(sums->sum % (tl_i128)sums->count);
        tl_u128 around = sums->squares - 2 * (tl_u128)centre * (tl_u128)sums->sum +
                         sums->count * (tl_u128)centre * (tl_u128)centre;
        spread = (long double)around - rest * rest / count;
    }
    return (double)sqrtl(fmaxl(spread, 0) / (count - 1));
}

/* Limb i weighs 2^(64 i - bias). Each addend is below 2^64, so no limb overflows and carries can wait. */
enum { BIAS = 1152 };

static void add_bits(tl_i128 *limbs, uint64_t bits, int position, bool negative) {
    tl_u128 shifted = (tl_u128)bits << position % 64;
    limbs[position / 64] += negative ? -(tl_i128)(uint64_t)shifted : (tl_i128)(uint64_t)shifted;
    limbs[position / 64 + 1] += negative ? -(tl_i128)(shifted >> 64) : (tl_i128)(shifted >> 64);
}

void tl_real_sums_add(tl_real_sums *sums, double value) {
    int exponent;
    uint64_t mantissa = (uint64_t)ldexp(frexp(fabs(value), &exponent), 53);
    int position = exponent - 53 + BIAS;
    tl_u128 square = (tl_u128)mantissa * mantissa;
    add_bits(sums->sum, mantissa, position, value < 0);
    add_bits(sums->squares, (uint64_t)square, 2 * position, false);
    add_bits(sums->squares, (uint64_t)(square >> 64), 2 * position + 64, false);
}

void tl_real_sums_merge(tl_real_sums *into, const tl_real_sums *from) {
    for (size_t i = 0; i < TL_COUNT(into->sum); i++)
        into->sum[i] += from->sum[i];
    for (size_t i = 0; i < TL_COUNT(into->squares); i++)
        into->squares[i] += from->squares[i];
}

/* From the top down, so that large parts cancel before small ones are added. */
static long double value_of(const tl_i128 *limbs, int count, int bias) {
    long double value = 0;
    for (int i = count - 1; i >= 0; i--)
        value += ldexpl((long double)limbs[i], 64 * i - bias);
    return value;
}

void tl_real_sums_add_whole(tl_real_sums *sums, uint64_t value) {
    tl_u128 square = (tl_u128)value * value;
    add_bits(sums->sum, value, BIAS, false);
    add_bits(sums->squares, (uint64_t)square, 2 * BIAS, false);
    add_bits(sums->squares, (uint64_t)(square >> 64), 2 * BIAS + 64, false);
}

long double tl_real_sums_total(const tl_real_sums *sums) {
    return value_of(sums->sum, TL_REAL_LIMBS, BIAS);
}

/* Passes the carries up, which leaves a word in each limb. False if the number is negative. */
static bool carry(tl_i128 *limbs, size_t count) {
    tl_i128 carried = 0;
    for (size_t i = 0; i < count; i++) {
        carried += limbs[i];
        limbs[i] = (uint64_t)carried;
        carried >>= 64;
    }
    return carried >= 0;
}

static void add_product(tl_i128 *limbs, size_t at, tl_i128 word, tl_i128 other, bool negative) {
    tl_u128 product = (tl_u128)word * (tl_u128)other;
    if (!product)
        return;
    add_bits(limbs, (uint64_t)product, (int)at * 64, negative);
    add_bits(limbs, (uint64_t)(product >> 64), (int)at * 64 + 64, negative);
}

/* count * squares - sum^2 is worked out in full: for large, close values, such as times, all else cancels. */
double tl_real_sums_deviation(const tl_real_sums *reals, const tl_sums *integers, uint64_t count) {
    enum { UNITS = BIAS / 64, SQUARE_UNITS = 2 * UNITS };
    tl_real_sums all = *reals;
    all.sum[UNITS] += (uint64_t)integers->sum;
    all.sum[UNITS + 1] += integers->sum >> 64;
    all.squares[SQUARE_UNITS] += (uint64_t)integers->squares;
    all.squares[SQUARE_UNITS + 1] += (uint64_t)(integers->squares >> 64);
    all.squares[SQUARE_UNITS + 2] += integers->squares_high;
    carry(all.squares, TL_COUNT(all.squares));
    if (!carry(all.sum, TL_COUNT(all.sum))) {
        for (size_t i = 0; i < TL_COUNT(all.sum); i++)
            all.sum[i] = -all.sum[i];
        carry(all.sum, TL_COUNT(all.sum));
    }
    tl_i128 spread[TL_COUNT(all.squares) + 2] = {0};
    for (size_t i = 0; i < TL_COUNT(all.squares); i++)
        add_product(spread, i, all.squares[i], count, false);
    for (size_t i = 0; i < TL_COUNT(all.sum); i++)
        for (size_t j = 0; all.sum[i] && j < TL_COUNT(all.sum); j++)
            add_product(spread, i + j, all.sum[i], all.sum[j], true);
    if (!carry(spread, TL_COUNT(spread)))
        return 0;
    long double pairs = (long double)count * (long double)(count - 1);
    return (double)sqrtl(value_of(spread, (int)TL_COUNT(spread), 2 * BIAS) / pairs);
}
