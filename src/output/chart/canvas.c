#include "output/chart/canvas.h"

#include "base/number.h"

#include <math.h>

#define MARGIN 16.0 /* above the first block and below the last */

double tl_canvas_take(tl_chart *chart, double height) {
    double top = chart->height > 0 ? chart->height + TL_CHART_GAP : MARGIN;
    chart->height = top + height;
    return top;
}

void tl_canvas_number(tl_chart *chart, const char *before, double number) {
    tl_buffer_add_string(&chart->body, before);
    tl_add_rounded(&chart->body, round(number * 100) / 100, 12);
}

void tl_canvas_attribute(tl_chart *chart, const char *name, double number) {
    tl_buffer_printf(&chart->body, " %s=", name);
    tl_canvas_number(chart, "\"", number);
    tl_buffer_add_char(&chart->body, '"');
}

void tl_canvas_open_group(tl_chart *chart, const char *class_name) {
    tl_buffer_printf(&chart->body, "<g class=\"%s\">\n", class_name);
}

void tl_canvas_close_group(tl_chart *chart) {
    tl_buffer_add_string(&chart->body, "</g>\n");
}

void tl_canvas_rule(tl_chart *chart, tl_rule rule, tl_chart_point from, tl_chart_point to) {
    tl_buffer_printf(&chart->body, "<line class=\"%s\"", rule == TL_RULE_GRID ? "tl-grid" : "tl-axis");
    tl_canvas_attribute(chart, "x1", from.x);
    tl_canvas_attribute(chart, "y1", from.y);
    tl_canvas_attribute(chart, "x2", to.x);
    tl_canvas_attribute(chart, "y2", to.y);
    tl_canvas_attribute(chart, "stroke-opacity", rule == TL_RULE_GRID ? 0.12 : 0.55);
    tl_buffer_add_string(&chart->body, " stroke=\"currentColor\"/>\n");
}

static void add_line_of_text(tl_chart *chart, const char *class_name, tl_font font, const char *text) {
    double y = tl_canvas_take(chart, TL_CHART_ROW) + TL_CHART_ROW / 2;
    tl_label_draw(chart, (tl_label){class_name, TL_CHART_LEFT, y, .font = font, .room = TL_CHART_SPAN},
                  tl_slice_of(text));
}

void tl_chart_add_heading(tl_chart *chart, const char *text) {
    if (!chart->title.length)
        tl_label_escape(chart, &chart->title, tl_slice_of(text));
    add_line_of_text(chart, "tl-heading", TL_FONT_HEADING, text);
}

void tl_chart_add_note(tl_chart *chart, const char *text) {
    add_line_of_text(chart, "tl-note", TL_FONT_FAINT, text);
}

void tl_chart_write(const tl_chart *chart, tl_buffer *out) {
    out->failed |= chart->body.failed || chart->title.failed || chart->scratch.failed;
    if (!chart->body.length)
        return;
    long width = lround(TL_CHART_RIGHT + TL_CHART_LEFT);
    long height = lround(chart->height + MARGIN);
    tl_buffer_printf(out,
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"tl-chart\" role=\"img\""
                     " width=\"%ld\" height=\"%ld\" viewBox=\"0 0 %ld %ld\""
                     " font-family=\"sans-serif\" font-size=\"%d\" color=\"#222222\">\n<title>",
                     width, height, width, height, (int)TL_CHART_FONT_SIZE);
    tl_buffer_add(out, tl_buffer_slice(&chart->title));
    tl_buffer_add_string(
        out, "</title>\n<rect class=\"tl-background\" width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n");
    tl_buffer_add(out, tl_buffer_slice(&chart->body));
    tl_buffer_add_string(out, "</svg>\n");
}

void tl_chart_free(tl_chart *chart) {
    tl_buffer_free(&chart->body);
    tl_buffer_free(&chart->title);
    tl_buffer_free(&chart->scratch);
    chart->height = 0;
}
