/* How likely a change is between two runs of one program, going by the spread within each. */
#include "analyses/diff/diff.h"
#include "query/percentile.h"

enum { LEAST_TAIL = 10, MOST_TERMS = 500 };

#define NORMAL_FREEDOM 1e4 /* from here on, Student's distribution is as good as normal */
#define SKETCH_ERROR 0.008 /* of a percentile */

/* The continued fraction of the incomplete beta function, by Lentz's method. */
static double beta_fraction(double a, double b, double x) {
    const double tiny = 1e-300;
    double result = 1;
    double upper = 1;
    double lower = 0;
    for (int term = 1; term < MOST_TERMS; term++) {
        double m = floor(term / 2.0);
        double numerator = term % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                                    : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        lower = 1 + numerator * lower;
        lower = 1 / (fabs(lower) < tiny ? tiny : lower);
        upper = 1 + numerator / upper;
        upper = fabs(upper) < tiny ? tiny : upper;
        result *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-12)
            break;
    }
    return 1 / result;
}

static double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

static double normal_chance(double change, double error) {
    return change == 0 ? 1 : erfc(fabs(change) / error / M_SQRT2);
}

static double student_chance(double t, double freedom) {
    if (freedom > NORMAL_FREEDOM)
        return normal_chance(t, 1);
    double a = freedom / 2;
    double b = 0.5;
    double x = freedom / (freedom + t * t);
    double front = exp(log_gamma(a + b) - log_gamma(a) - log_gamma(b) + a * log(x) + b * log1p(-x));
    return x < (a + 1) / (a + b + 2) ? front * beta_fraction(a, b, x) / a
                                     : 1 - front * beta_fraction(b, a, 1 - x) / b;
}

/* Welch's test. A total is its mean times the number of calls, and that number is taken as exact. */
static double welch_chance(const diff_entry *const *entries, bool of_totals) {
    double values[DIFF_SIDES];
    double variance = 0;
    double spread = 0;
    for (size_t side = 0; side < DIFF_SIDES; side++) {
        const diff_entry *entry = entries[side];
        if (!(entry->size >= 2) || isnan(entry->deviation))
            return NAN;
        double total = tl_number_or_nan(entry->total);
        double sampled = entry->samples_runs ? total : entry->mean;
        values[side] = of_totals ? total : entry->mean;
        double deviation = sampled > 0 ? entry->deviation * values[side] / sampled : 0;
        double own = deviation * deviation / entry->size;
        variance += own;
        spread += own * own / (entry->size - 1);
    }
    double change = values[DIFF_NEW] - values[DIFF_BASE];
    if (change == 0 || variance == 0)
        return change == 0;
    return student_chance(change / sqrt(variance), variance * variance / spread);
}

static bool has_tails(const diff_entry *entry, double percent) {
    return entry->size * fmin(percent, 100 - percent) / 100 >= LEAST_TAIL && !isnan(entry->low) &&
           !isnan(entry->high);
}

/* The wider half of the interval counts, since a tail is skewed. */
static double percentile_error(const diff_entry *entry) {
    double reach = fmax(entry->high - entry->percentile, entry->percentile - entry->low);
    return fmax(reach, entry->percentile * SKETCH_ERROR) / TL_INTERVAL_ERRORS;
}

/* A few calls cannot show the spread of their own tail. Then the means must have moved the same way. */
static double percentile_chance(const diff_entry *base, const diff_entry *next, double percent) {
    double change = next->percentile - base->percentile;
    if (has_tails(base, percent) && has_tails(next, percent))
        return normal_chance(change, hypot(percentile_error(base), percentile_error(next)));
    double chance = welch_chance((const diff_entry *[]){base, next}, false);
    return isnan(chance) || change * (next->mean - base->mean) > 0 ? chance : 1;
}

/* As if events came at random: given their sum, each is as likely to be on either side. */
static double count_chance(const diff_entry *base, const diff_entry *next) {
    double before = tl_number_or_nan(base->count);
    double after = tl_number_or_nan(next->count);
    return normal_chance(fmax(fabs(after - before) - 1, 0), sqrt(before + after));
}

/* A few very long calls can hide from Welch's test a total that plainly follows the number of calls. Two
 * tests have twice the chance of a false alarm. */
static double total_chance(const diff_entry *base, const diff_entry *next) {
    double chance = welch_chance((const diff_entry *[]){base, next}, true);
    double explained = log(tl_number_or_nan(next->count) / tl_number_or_nan(base->count)) /
                       log(tl_number_or_nan(next->total) / tl_number_or_nan(base->total));
    if (isnan(chance) || base->samples_runs || next->samples_runs ||
        !(explained >= 0.5 && isfinite(explained)))
        return chance;
    return fmin(2 * fmin(chance, count_chance(base, next)), 1);
}

double diff_chance(const diff_plan *plan, const diff_entry *base, const diff_entry *next) {
    switch (plan->metric) {
    case DIFF_TOTAL: return total_chance(base, next);
    case DIFF_MEAN: return welch_chance((const diff_entry *[]){base, next}, false);
    case DIFF_COUNT: return count_chance(base, next);
    case DIFF_PERCENTILE: return percentile_chance(base, next, plan->percent);
    default: return NAN;
    }
}
