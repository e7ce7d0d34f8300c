#include "output/chart/scale.h"

#include <math.h>

#define STRIP_PITCH 36.0
#define STRIP_HEIGHT 29.0
#define LONE_HEIGHT 120.0
#define SLIVER 1.5 /* tells a little from nothing */
#define NAME_ROOM (TL_CHART_SPAN * 0.24)
#define LABEL_ROOM (TL_CHART_SPAN * 0.22)

typedef struct {
    tl_scale scale;
    double name_width, label_width, height;
} layout;

static void measure(tl_chart *chart, layout *plan, const tl_chart_strip *strips, size_t count) {
    for (const tl_chart_strip *strip = strips; strip < strips + count; strip++) {
        plan->name_width =
            fmax(plan->name_width, fmin(tl_label_width(chart, TL_FONT_PLAIN, strip->name), NAME_ROOM));
        plan->label_width =
            fmax(plan->label_width, fmin(tl_label_width(chart, TL_FONT_FAINT, strip->label), LABEL_ROOM));
        for (size_t i = 0; i < strip->count; i++) {
            tl_scale_include(&plan->scale, strip->bins[i].low);
            tl_scale_include(&plan->scale, strip->bins[i].high);
        }
    }
    tl_scale_fit(&plan->scale, TL_CHART_LEFT + plan->name_width + 2 * TL_CHART_GAP,
                 TL_CHART_RIGHT - plan->label_width - TL_CHART_GAP);
}

static void draw_bin(tl_chart *chart, const tl_scale *scale, const tl_chart_bin *bin, double height,
                     double floor) {
    double left = tl_scale_place(scale, bin->low);
    tl_buffer_add_string(&chart->body, "<rect class=\"tl-bin\"");
    tl_canvas_attribute(chart, "x", left);
    tl_canvas_attribute(chart, "y", floor - height);
    tl_canvas_attribute(chart, "width", fmax(tl_scale_place(scale, bin->high) - left - 0.5, SLIVER));
    tl_canvas_attribute(chart, "height", height);
    tl_buffer_add_string(&chart->body, "><title>");
    tl_label_escape(chart, &chart->body, bin->tip);
    tl_buffer_add_string(&chart->body, "</title></rect>\n");
}

static void draw_strip(tl_chart *chart, const layout *plan, const tl_chart_strip *strip, double floor) {
    const tl_scale *scale = &plan->scale;
    double middle = floor - plan->height / 2;
    double most = 0;
    for (size_t i = 0; i < strip->count; i++)
        most = fmax(most, strip->bins[i].value);
    tl_label_draw(chart, (tl_label){"tl-name", TL_CHART_LEFT, middle, .room = plan->name_width}, strip->name);
    tl_label_draw(
        chart,
        (tl_label){"tl-value", TL_CHART_RIGHT, middle, TL_ANCHOR_END, TL_FONT_FAINT, plan->label_width},
        strip->label);
    tl_canvas_rule(chart, TL_RULE_GRID, (tl_chart_point){TL_CHART_LEFT, floor},
                   (tl_chart_point){TL_CHART_RIGHT, floor});
    tl_look_open_group(chart, "tl-series", strip->colour);
    tl_buffer_add_string(&chart->body, "<g fill=\"currentColor\">\n");
    for (const tl_chart_bin *bin = strip->bins; bin < strip->bins + strip->count; bin++)
        if (bin->value > 0 && tl_scale_can_show(scale, bin->low) && tl_scale_can_show(scale, bin->high))
            draw_bin(chart, scale, bin, fmax(plan->height * bin->value / most, SLIVER), floor);
    tl_canvas_close_group(chart);
    tl_canvas_close_group(chart);
}

void tl_chart_add_strips(tl_chart *chart, const tl_chart_axis *axis, const tl_chart_strip *strips,
                         size_t count) {
    layout plan = {{axis}, .height = count > 1 ? STRIP_HEIGHT : LONE_HEIGHT};
    double pitch = plan.height + STRIP_PITCH - STRIP_HEIGHT;
    measure(chart, &plan, strips, count);
    double top = tl_canvas_take(chart, TL_ABOVE_SCALE + (double)count * pitch) + TL_ABOVE_SCALE;
    tl_canvas_open_group(chart, "tl-strips");
    tl_scale_draw_above(chart, &plan.scale, top);
    tl_scale_draw_grid(chart, &plan.scale, top, top + (double)count * pitch);
    for (size_t i = 0; i < count; i++)
        draw_strip(chart, &plan, &strips[i], top + (double)(i + 1) * pitch);
    tl_canvas_close_group(chart);
}
