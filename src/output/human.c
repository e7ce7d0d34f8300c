#include "output/human.h"

#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <time.h>

#define SECOND INT64_C(1000000000)

/* Earlier times are taken to be on a clock that starts at boot, or with the trace. */
#define YEAR_2000_NS (946684800 * SECOND)

static void add_grouped(tl_buffer *out, uint64_t number) {
    char digits[20];
    size_t length = (size_t)(tl_put_uint(digits, number) - digits);
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            tl_buffer_add_char(out, ',');
        tl_buffer_add_char(out, digits[i]);
    }
}

static void add_fixed(tl_buffer *out, uint64_t scaled, size_t decimals) {
    static const uint64_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, SECOND};
    char fraction[10] = ".";
    add_grouped(out, scaled / scales[decimals]);
    if (decimals)
        tl_buffer_add(out, tl_slice_between(
                               fraction, tl_put_digits(fraction + 1, scaled % scales[decimals], decimals)));
}

static void add_three_digits(tl_buffer *out, double size, bool is_whole) {
    size_t decimals = is_whole || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    add_fixed(out, (uint64_t)(fmin(size, 1e18) * (decimals == 2 ? 100 : decimals ? 10 : 1) + 0.5), decimals);
}

static void add_duration(tl_buffer *out, double ns) {
    static const char *const units[] = {" ns", " us", " ms", " s"};
    double size = fabs(ns);
    size_t unit = 0;
    for (; size >= 999.5 && unit + 1 < TL_COUNT(units); unit++)
        size /= 1000;
    tl_buffer_repeat(out, "-", ns < 0);
    add_three_digits(out, size, !unit);
    tl_buffer_add_string(out, units[unit]);
}

static void add_size(tl_buffer *out, double bytes) {
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    size_t unit = 0;
    for (; bytes >= 1023.5 && unit + 1 < TL_COUNT(units); unit++)
        bytes /= 1024;
    add_three_digits(out, bytes, !unit);
    tl_buffer_add_string(out, units[unit]);
}

static void add_time(tl_writer *writer, tl_buffer *out, int64_t ns, bool gmt) {
    if (ns < YEAR_2000_NS) {
        tl_buffer_repeat(out, "-", ns < 0);
        add_fixed(out, ns < 0 ? 0 - (uint64_t)ns : (uint64_t)ns, 9);
        tl_buffer_add_string(out, " s");
        return;
    }
    if (writer->shown_second != ns / SECOND) {
        struct tm fields;
        time_t second = writer->shown_second = ns / SECOND;
        strftime(writer->shown_date, sizeof writer->shown_date, "%F %T.",
                 (gmt ? gmtime_r : localtime_r)(&second, &fields));
    }
    char fraction[9];
    tl_buffer_add_string(out, writer->shown_date);
    tl_buffer_add(out, tl_slice_between(fraction, tl_put_digits(fraction, (uint64_t)(ns % SECOND), 9)));
}

static void add_amount(tl_buffer *out, tl_value value) {
    long double number = tl_value_real(value);
    if (value.type == TL_REAL && (fabsl(number) < 1000 || fabsl(number) > 1e18L)) {
        tl_add_rounded(out, value.real, 4);
        return;
    }
    tl_buffer_repeat(out, "-", number < 0);
    add_grouped(out, (uint64_t)roundl(fabsl(number)));
}

void tl_add_human(tl_writer *writer, tl_buffer *out, tl_value value, tl_role role, bool gmt) {
    if (value.type == TL_NULL) {
        tl_buffer_add_char(out, '-');
    } else if (tl_value_has_text(value)) {
        tl_add_printable(out, tl_value_text(value));
    } else if (role == TL_ROLE_TIME_NS && value.type == TL_INT) {
        add_time(writer, out, value.i, gmt);
    } else if (role == TL_ROLE_NS || role == TL_ROLE_US || role == TL_ROLE_SECONDS) {
        add_duration(out, (double)tl_value_real(value) * (role == TL_ROLE_NS   ? 1
                                                          : role == TL_ROLE_US ? 1e3
                                                                               : 1e9));
    } else if (role == TL_ROLE_PERCENT) {
        add_fixed(out, (uint64_t)roundl(fabsl(tl_value_real(value)) * 10), 1);
        tl_buffer_add_char(out, '%');
    } else if (role == TL_ROLE_BYTES || role == TL_ROLE_RATE) {
        add_size(out, (double)fabsl(tl_value_real(value)));
        tl_buffer_repeat(out, "/s", role == TL_ROLE_RATE);
    } else if (role == TL_ROLE_AMOUNT) {
        add_amount(out, value);
    } else {
        tl_add_exact(out, value);
    }
}

tl_slice tl_human_heading(const tl_column *column) {
    if (column->heading)
        return tl_slice_of(column->heading);
    const char *underscore = strrchr(column->name, '_');
    bool has_unit = column->role >= TL_ROLE_BYTES && underscore;
    return has_unit ? tl_slice_between(column->name, underscore) : tl_slice_of(column->name);
}
