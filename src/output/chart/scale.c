#include "output/chart/scale.h"

#include "base/number.h"

#include <math.h>

#define LARGEST 1e150 /* so that no sum or quotient of values overflows */
#define PADDING 0.04  /* of the values' range, at either end */
#define DIGIT_WIDTH (TL_CHART_FONT_SIZE * 0.64)

/* Pixels between round ticks, at the least. */
#define UPRIGHT_SPACING 34.0
#define LEVEL_SPACING 44.0

void tl_chart_format_number(tl_buffer *out, double number) {
    if (fabs(number) < 1000 || fabs(number) >= 1e9 || number != round(number)) {
        tl_add_rounded(out, number + 0.0, 7); /* the sum turns -0 into 0 */
        return;
    }
    long whole = lround(fabs(number));
    tl_buffer_repeat(out, "-", number < 0);
    if (whole >= 1000000)
        tl_buffer_printf(out, "%ld,%03ld,%03ld", whole / 1000000, whole / 1000 % 1000, whole % 1000);
    else
        tl_buffer_printf(out, "%ld,%03ld", whole / 1000, whole % 1000);
}

static void format_tick(const tl_scale *scale, tl_buffer *out, double tick) {
    (scale->axis->format ? scale->axis->format : tl_chart_format_number)(out, tick);
}

static double label_width(const tl_scale *scale, double tick) {
    tl_buffer text = {0};
    format_tick(scale, &text, tick);
    double width = (double)text.length * DIGIT_WIDTH;
    tl_buffer_free(&text);
    return width;
}

static double transformed(const tl_scale *scale, double value) {
    return scale->axis->is_log ? log10(value) : value;
}

bool tl_scale_can_show(const tl_scale *scale, double value) {
    return fabs(value) <= LARGEST && (!scale->axis->is_log || value >= 1 / LARGEST);
}

void tl_scale_include(tl_scale *scale, double value) {
    if (!tl_scale_can_show(scale, value))
        return;
    value = transformed(scale, value);
    scale->low = scale->has_values ? fmin(scale->low, value) : value;
    scale->high = scale->has_values ? fmax(scale->high, value) : value;
    scale->has_values = true;
}

double tl_scale_place(const tl_scale *scale, double value) {
    double share = (transformed(scale, value) - scale->low) / (scale->high - scale->low);
    return scale->from + share * (scale->to - scale->from);
}

static void pad(tl_scale *scale) {
    bool from_zero = scale->axis->from_zero && !scale->axis->is_log;
    if (from_zero)
        tl_scale_include(scale, 0);
    double size = scale->axis->is_log ? 1 : fmax(fabs(scale->low), fabs(scale->high));
    double range = scale->high - scale->low;
    /* Ticks in a narrower range would all have the same label. */
    bool is_point = range <= size * 1e-5 || size < 1 / LARGEST;
    double padding = !is_point ? range * PADDING : size < 1 / LARGEST ? 1 : size / 2;
    if (!from_zero || scale->low < 0)
        scale->low -= padding;
    scale->high += padding;
}

/* Passes over a tick beyond the axis. False if it would crowd the one before. */
static bool add_tick(tl_scale *scale, double tick, double spacing) {
    if (!tl_scale_can_show(scale, tick) || transformed(scale, tick) < scale->low ||
        transformed(scale, tick) > scale->high)
        return true;
    if (scale->tick_count) {
        double last = scale->ticks[scale->tick_count - 1];
        double labels = scale->is_upright ? TL_CHART_FONT_SIZE
                                          : (label_width(scale, last) + label_width(scale, tick)) / 2;
        double distance = fabs(tl_scale_place(scale, tick) - tl_scale_place(scale, last));
        if (scale->tick_count == TL_MOST_TICKS || distance < fmax(spacing, labels + TL_CHART_GAP / 2))
            return false;
    }
    scale->ticks[scale->tick_count++] = tick;
    return true;
}

static bool try_given_ticks(tl_scale *scale) {
    scale->tick_count = 0;
    for (size_t i = 0; i < scale->axis->tick_count; i++)
        if (!add_tick(scale, scale->axis->ticks[i], 0))
            return false;
    return scale->tick_count > 0;
}

/* 1, 2, 5, 10, 20 and so on, from index 0; and 0.5, 0.2 and so on below it. */
static double round_number(int index) {
    static const double leads[] = {1, 2, 5};
    int lead = (index % 3 + 3) % 3;
    int exponent = (index - lead) / 3;
    return leads[lead] * pow(10, exponent);
}

/* Every `stride`th round number. A stride of 3 gives the powers of ten. */
static bool try_log_ticks(tl_scale *scale, int stride, double spacing) {
    scale->tick_count = 0;
    for (int i = (int)floor(floor(scale->low) * 3 / stride); i * stride <= ceil(scale->high) * 3; i++)
        if (!add_tick(scale, round_number(i * stride), spacing))
            return false;
    return true;
}

static bool try_even_ticks(tl_scale *scale, double low, double high, double step, double spacing) {
    scale->tick_count = 0;
    for (long i = lround(floor(low / step)); i <= lround(ceil(high / step)); i++)
        if (!add_tick(scale, (double)i * step, spacing))
            return false;
    return true;
}

/* Each loop goes from fine to coarse, and so ends at the latest when one tick is left. */
static void choose_round_ticks(tl_scale *scale) {
    double spacing = scale->is_upright ? UPRIGHT_SPACING : LEVEL_SPACING;
    bool is_log = scale->axis->is_log;
    if (is_log && scale->high - scale->low >= 1) {
        /* The steps of 1, 2, 5 are uneven, and the smallest may be tight. */
        if (!try_log_ticks(scale, 1, spacing * 0.6))
            for (int stride = 3; !try_log_ticks(scale, stride, spacing * 0.6);)
                stride += 3;
        return;
    }
    double low = is_log ? pow(10, scale->low) : scale->low;
    double high = is_log ? pow(10, scale->high) : scale->high;
    int index = 3 * (int)floor(log10((high - low) / TL_MOST_TICKS));
    while (!try_even_ticks(scale, low, high, round_number(index), is_log ? spacing * 0.6 : spacing))
        index++;
}

void tl_scale_fit(tl_scale *scale, double from, double to) {
    scale->from = from;
    scale->to = to;
    pad(scale);
    if (!try_given_ticks(scale))
        choose_round_ticks(scale);
}

double tl_scale_widest_label(const tl_scale *scale) {
    double widest = 0;
    for (size_t i = 0; i < scale->tick_count; i++)
        widest = fmax(widest, label_width(scale, scale->ticks[i]));
    return widest;
}

void tl_scale_draw_labels(tl_chart *chart, const tl_scale *scale, double across) {
    tl_buffer text = {0};
    for (size_t i = 0; i < scale->tick_count; i++) {
        double along = tl_scale_place(scale, scale->ticks[i]);
        text.length = 0;
        format_tick(scale, &text, scale->ticks[i]);
        tl_label_draw(chart,
                      scale->is_upright
                          ? (tl_label){"tl-y-tick", across, along, TL_ANCHOR_END, TL_FONT_FAINT}
                          : (tl_label){"tl-x-tick", along, across, TL_ANCHOR_MIDDLE, TL_FONT_FAINT},
                      tl_buffer_slice(&text));
    }
    chart->body.failed |= text.failed;
    tl_buffer_free(&text);
}

void tl_scale_draw_grid(tl_chart *chart, const tl_scale *scale, double across_from, double across_to) {
    for (size_t i = 0; i < scale->tick_count; i++) {
        double along = tl_scale_place(scale, scale->ticks[i]);
        if (scale->is_upright)
            tl_canvas_rule(chart, TL_RULE_GRID, (tl_chart_point){across_from, along},
                           (tl_chart_point){across_to, along});
        else
            tl_canvas_rule(chart, TL_RULE_GRID, (tl_chart_point){along, across_from},
                           (tl_chart_point){along, across_to});
    }
}

void tl_scale_draw_above(tl_chart *chart, const tl_scale *scale, double top) {
    tl_label_draw(chart,
                  (tl_label){"tl-x-title", (scale->from + scale->to) / 2, top - TL_CHART_ROW * 1.5,
                             TL_ANCHOR_MIDDLE, .room = scale->to - scale->from},
                  tl_slice_of(scale->axis->title));
    tl_scale_draw_labels(chart, scale, top - TL_CHART_ROW / 2);
}
