/* A scale maps an axis' numbers to pixels, and chooses its ticks. */
#pragma once

#include "output/chart/canvas.h"

enum { TL_MOST_TICKS = 24 };

/* Set the first two fields, include every value, and then fit it. */
typedef struct {
    const tl_chart_axis *axis;
    bool is_upright;

    bool has_values;
    double low, high; /* logarithms, on a log axis */
    double from, to;  /* the pixels of `low` and `high` */
    double ticks[TL_MOST_TICKS];
    size_t tick_count;
} tl_scale;

bool tl_scale_can_show(const tl_scale *scale, double value);
/* Passes over what it cannot show. */
void tl_scale_include(tl_scale *scale, double value);
/* Once. Leaves a little room around the values, and chooses ticks whose labels keep apart. */
void tl_scale_fit(tl_scale *scale, double from, double to);
double tl_scale_place(const tl_scale *scale, double value);
double tl_scale_widest_label(const tl_scale *scale);

/* `across` is the other coordinate: where the labels stand, or where the grid lines begin and end. */
void tl_scale_draw_labels(tl_chart *chart, const tl_scale *scale, double across);
void tl_scale_draw_grid(tl_chart *chart, const tl_scale *scale, double across_from, double across_to);

#define TL_ABOVE_SCALE (2 * TL_CHART_ROW)

/* The title and the labels, in that much room above `top`, where a reader of a long chart begins. */
void tl_scale_draw_above(tl_chart *chart, const tl_scale *scale, double top);
