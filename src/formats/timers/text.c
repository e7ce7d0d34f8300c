#include "base/number.h"
#include "formats/timers/file.h"

enum { EXACT_DIGITS = 15, LONGEST_NUMBER = 40, DAY = 86400 };

tl_slice timer_trim(tl_slice text) {
    while (text.length && timer_is_blank(text.data[0]))
        text = tl_slice_from(text, 1);
    while (text.length && timer_is_blank(text.data[text.length - 1]))
        text.length--;
    return text;
}

tl_slice timer_take_word(tl_slice *text) {
    *text = timer_trim(*text);
    tl_slice word = {text->data, 0};
    while (word.length < text->length && !timer_is_blank(word.data[word.length]))
        word.length++;
    *text = tl_slice_from(*text, word.length);
    return word;
}

tl_slice timer_take_line(tl_slice *text) {
    tl_slice line = {text->data, 0};
    while (line.length < text->length && line.data[line.length] != '\n' && line.data[line.length] != '\r')
        line.length++;
    *text = tl_slice_from(*text, line.length + (line.length < text->length));
    return line;
}

tl_slice timer_after(tl_slice text, const char *marker) {
    const char *found = tl_slice_find(text, marker);
    return found ? timer_trim(tl_slice_between(found + strlen(marker), tl_slice_end(text))) : TL_LITERAL("");
}

/* Fortran may leave out the digit on either side of the point, and write D for E. */
static double any_number(tl_slice word) {
    char text[2 * LONGEST_NUMBER + TL_PADDING] = {0};
    size_t length = 0;
    for (size_t i = word.data[0] == '+'; i < word.length && word.length < LONGEST_NUMBER; i++) {
        char c = word.data[i];
        bool digit_before = i && tl_is_digit(word.data[i - 1]);
        bool digit_after = i + 1 < word.length && tl_is_digit(word.data[i + 1]);
        if (c == '.' && digit_after && !digit_before)
            text[length++] = '0';
        if (c != '.' || digit_after || !digit_before)
            text[length++] = (char)((c | 0x20) == 'd' ? 'e' : c);
    }
    tl_value value = tl_parse_number((tl_slice){text, length});
    return value.type == TL_REAL  ? value.real
           : value.type == TL_INT ? (double)value.i
           : value.type           ? (double)value.u
                                  : NAN;
}

/* Few digits and a power of ten are both exact, so their quotient is rounded rightly. */
double timer_number(tl_slice word) {
    uint64_t digits = 0;
    uint64_t scale = 0;
    if (!word.length || (word.length == 1 && word.data[0] == '.'))
        return NAN;
    for (size_t i = 0; i < word.length; i++) {
        if (i == EXACT_DIGITS || !(tl_is_digit(word.data[i]) || (word.data[i] == '.' && !scale)))
            return any_number(word);
        digits = word.data[i] == '.' ? digits : digits * 10 + (uint64_t)(word.data[i] - '0');
        scale = word.data[i] == '.' ? 1 : scale * 10;
    }
    return (double)digits / (double)TL_MAX(scale, 1);
}

double timer_number_after(tl_slice text, const char *marker) {
    tl_slice rest = timer_after(text, marker);
    return timer_number(timer_take_word(&rest));
}

double timer_clock_time(tl_slice word) {
    double seconds = 0;
    for (const char *colon; word.length && (colon = memchr(word.data, ':', word.length));) {
        seconds = 60 * (seconds + timer_number(tl_slice_between(word.data, colon)));
        word = tl_slice_between(colon + 1, tl_slice_end(word));
    }
    return seconds + timer_number(word);
}

/* Passes one of the marks first, if it is there. -1 unless all the digits are. */
static int take_digits(tl_slice *text, const char *marks, size_t count) {
    *text = tl_slice_from(*text, text->length && text->data[0] && strchr(marks, text->data[0]));
    int number = 0;
    for (size_t i = 0; i < count; i++) {
        if (!text->length || !tl_is_digit(text->data[0]))
            return -1;
        number = 10 * number + text->data[0] - '0';
        *text = tl_slice_from(*text, 1);
    }
    return number;
}

/* Years are counted from March, which puts a leap day at their end. */
static double day_number(int year, int month, int day, tl_slice calendar) {
    int years = year + 400 - (month < 3);
    int in_year = (153 * ((month + 9) % 12) + 2) / 5 + day;
    if (tl_slice_is(calendar, "360_day"))
        return 360 * year + 30 * month + day;
    if (tl_slice_is(calendar, "noleap") || tl_slice_is(calendar, "365_day"))
        return 365 * years + in_year;
    if (tl_slice_is(calendar, "all_leap") || tl_slice_is(calendar, "366_day"))
        return 366 * years + in_year;
    int julian = 365 * years + years / 4 + in_year;
    int gregorian = julian - years / 100 + years / 400;
    if (tl_slice_is(calendar, "julian"))
        return julian;
    return !calendar.length || tl_slice_has(calendar, "gregorian") || tl_slice_is(calendar, "standard")
               ? (double)gregorian
               : NAN;
}

double timer_moment(tl_slice word, tl_slice calendar) {
    int year = take_digits(&word, "", 4);
    int month = take_digits(&word, "-", 2);
    int day = take_digits(&word, "-", 2);
    int hour = take_digits(&word, "T ", 2);
    int minute = take_digits(&word, ":", 2);
    if (year < 0 || month < 1 || month > 12 || day < 1 || hour < 0 || minute < 0)
        return NAN;
    word = tl_slice_from(word, timer_starts(word, ":"));
    tl_slice seconds = {word.data, 0};
    while (seconds.length < word.length &&
           (tl_is_digit(word.data[seconds.length]) || word.data[seconds.length] == '.'))
        seconds.length++;
    word = tl_slice_from(word, seconds.length);
    int sign = timer_starts(word, "+") - timer_starts(word, "-");
    int zone = sign ? 60 * take_digits(&word, "+-", 2) : 0;
    zone += sign && word.length ? take_digits(&word, ":", 2) : 0;
    if (zone < 0 || (word.length && !tl_slice_is(word, "Z")))
        return NAN;
    return day_number(year, month, day, calendar) * DAY + 60 * (60 * hour + minute - sign * zone) +
           (seconds.length ? timer_number(seconds) : 0);
}

tl_slice timer_path_part(const char *path, size_t levels) {
    tl_slice rest = tl_slice_of(path);
    for (;; levels--) {
        const char *slash = rest.length ? memrchr(rest.data, '/', rest.length) : NULL;
        if (!levels)
            return slash ? tl_slice_between(slash + 1, tl_slice_end(rest)) : rest;
        rest.length = slash ? (size_t)(slash - rest.data) : 0;
    }
}
