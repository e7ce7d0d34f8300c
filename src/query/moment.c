#include "query/moment.h"

#include "base/number.h"

#include <time.h>

#define SECOND INT64_C(1000000000)

static bool take_char(tl_slice *text, char c) {
    bool found = text->length && text->data[0] == c;
    *text = tl_slice_from(*text, found);
    return found;
}

static bool take_number(tl_slice *text, size_t most_digits, int largest, int *out) {
    size_t digits = 0;
    for (*out = 0; digits < most_digits && digits < text->length && tl_is_digit(text->data[digits]); digits++)
        *out = *out * 10 + (text->data[digits] - '0');
    *text = tl_slice_from(*text, digits);
    return digits && *out <= largest;
}

static bool take_time_of_day(tl_slice *text, int64_t *ns) {
    int hour;
    int minute;
    *ns = 0;
    if (!take_number(text, 2, 23, &hour) || !take_char(text, ':') || !take_number(text, 2, 59, &minute))
        return false;
    if (take_char(text, ':')) {
        tl_slice seconds = {text->data, tl_number_length(*text)};
        *text = tl_slice_from(*text, seconds.length);
        if (!tl_parse_scaled(seconds, SECOND, ns) || *ns < 0 || *ns >= 61 * SECOND)
            return false;
    }
    *ns += (hour * 60 + minute) * (60 * SECOND);
    return true;
}

static int64_t saturate(tl_i128 ns) {
    return ns > INT64_MAX ? INT64_MAX : ns < -INT64_MAX ? -INT64_MAX : (int64_t)ns;
}

static int64_t on_day(struct tm day, int64_t since_midnight, bool gmt) {
    day.tm_hour = (int)(since_midnight / SECOND / 3600);
    day.tm_min = (int)(since_midnight / SECOND / 60 % 60);
    day.tm_sec = (int)(since_midnight / SECOND % 60);
    day.tm_isdst = -1;
    return saturate((tl_i128)(gmt ? timegm(&day) : mktime(&day)) * SECOND + since_midnight % SECOND);
}

static bool parse_date(tl_slice text, bool gmt, int64_t *ns) {
    struct tm day = {0};
    int64_t time = 0;
    if (!take_number(&text, 4, 9999, &day.tm_year) || !take_char(&text, '-') ||
        !take_number(&text, 2, 12, &day.tm_mon) || !take_char(&text, '-') ||
        !take_number(&text, 2, 31, &day.tm_mday) || !day.tm_mon)
        return false;
    day.tm_year -= 1900;
    day.tm_mon--;
    struct tm normal = day;
    timegm(&normal);
    if (normal.tm_mday != day.tm_mday ||
        ((take_char(&text, ' ') || take_char(&text, 'T')) && !take_time_of_day(&text, &time)))
        return false;
    int64_t zone = 0;
    bool behind = take_char(&text, '-');
    bool has_zone = behind || take_char(&text, '+');
    if (has_zone && !take_time_of_day(&text, &zone))
        return false;
    gmt |= has_zone || take_char(&text, 'Z');
    *ns = saturate((tl_i128)on_day(day, time, gmt) + (behind ? zone : -zone));
    return !text.length;
}

bool tl_moment_parse(tl_slice text, bool gmt, tl_moment *moment) {
    if (take_char(&text, '+')) {
        moment->form = TL_MOMENT_FROM_START;
        return tl_parse_quantity(text, TL_MEASURE_TIME, SECOND, &moment->ns);
    }
    /* A bare fraction is most likely seconds or microseconds, so it needs its unit. */
    uint64_t bare_factor = memchr(text.data, '.', text.length) ? 0 : 1;
    moment->form = TL_MOMENT_ABSOLUTE;
    if (tl_parse_quantity(text, TL_MEASURE_TIME, bare_factor, &moment->ns) ||
        parse_date(text, gmt, &moment->ns))
        return true;
    moment->form = TL_MOMENT_OF_DAY;
    return take_time_of_day(&text, &moment->ns) && !text.length;
}

int64_t tl_moment_resolve(tl_moment moment, bool gmt, int64_t first_ns, int64_t last_ns) {
    if (moment.form != TL_MOMENT_OF_DAY)
        return moment.form == TL_MOMENT_FROM_START ? saturate((tl_i128)first_ns + moment.ns) : moment.ns;
    struct tm day;
    time_t seconds = first_ns / SECOND;
    (gmt ? gmtime_r : localtime_r)(&seconds, &day);
    int64_t today = on_day(day, moment.ns, gmt);
    day.tm_mday++;
    int64_t tomorrow = on_day(day, moment.ns, gmt);
    bool nearer_tomorrow = (tl_i128)tomorrow - last_ns < (tl_i128)first_ns - today;
    return today < first_ns && nearer_tomorrow ? tomorrow : today;
}
