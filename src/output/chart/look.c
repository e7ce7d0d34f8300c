/* How series are told apart. Without colour, marker and dash give 40 looks; with it there are 280. */
#include "output/chart/canvas.h"

/* Okabe and Ito's colours for colour-blind readers. Their yellow is too pale for a line, and the ink stands
 * in for their black, so that a dark page can turn it. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "inherit"};

/* Path steps from the centre: circle, square, triangle, diamond, triangle on its tip. */
static const char *const shapes[] = {
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0z",
    "m-3 -3h6v6h-6z",
    "m0 -4.4l4 7h-8z",
    "m0 -4.4l4 4.4l-4 4.4l-4 -4.4z",
    "m0 4.4l4 -7h-8z",
};

/* None is like the ideal line's. */
static const char *const dashes[] = {"none", "1.5 2.5", "7 2 1.5 2", "11 2.5"};

enum { MARKERS = 2 * TL_COUNT(shapes) }; /* filled, then hollow */

#define KEY_LENGTH (TL_CHART_KEY - 6)

void tl_look_open_group(tl_chart *chart, const char *class_name, size_t series) {
    size_t colour = series % TL_COUNT(colours);
    tl_buffer_printf(&chart->body, "<g class=\"%s tl-colour-%zu\" color=\"%s\">\n", class_name, colour,
                     colours[colour]);
}

void tl_look_begin_line(tl_chart *chart) {
    tl_buffer_add_string(&chart->body, "<path fill=\"none\" stroke=\"currentColor\" d=\"");
}

void tl_look_end_line(tl_chart *chart, size_t series) {
    tl_buffer_printf(&chart->body,
                     "\" class=\"tl-line\" stroke-width=\"1.75\" stroke-linejoin=\"round\""
                     " stroke-dasharray=\"%s\"/>\n",
                     dashes[series / MARKERS % TL_COUNT(dashes)]);
}

void tl_look_end_ideal_line(tl_chart *chart) {
    tl_buffer_add_string(&chart->body, "\" class=\"tl-ideal\" stroke-width=\"1.25\" stroke-opacity=\"0.55\""
                                       " stroke-dasharray=\"5 4\"/>\n");
}

void tl_look_marker(tl_chart *chart, size_t series, tl_chart_point at) {
    bool is_hollow = series % MARKERS >= TL_COUNT(shapes);
    tl_canvas_number(chart, "<path d=\"M", at.x);
    tl_canvas_number(chart, " ", at.y);
    tl_buffer_printf(
        &chart->body,
        "%s\" class=\"tl-marker%s\" fill=\"%s\" stroke=\"currentColor\" stroke-width=\"1.25\"/>\n",
        shapes[series % TL_COUNT(shapes)], is_hollow ? " tl-hollow" : "",
        is_hollow ? "#ffffff" : "currentColor");
}

static void begin_key(tl_chart *chart, tl_chart_point at) {
    tl_look_begin_line(chart);
    tl_canvas_number(chart, "M", at.x);
    tl_canvas_number(chart, " ", at.y);
    tl_canvas_number(chart, "h", KEY_LENGTH);
}

void tl_look_key(tl_chart *chart, size_t series, tl_chart_point at) {
    tl_look_open_group(chart, "tl-key", series);
    begin_key(chart, at);
    tl_look_end_line(chart, series);
    tl_look_marker(chart, series, (tl_chart_point){at.x + KEY_LENGTH / 2, at.y});
    tl_canvas_close_group(chart);
}

void tl_look_ideal_key(tl_chart *chart, tl_chart_point at) {
    begin_key(chart, at);
    tl_look_end_ideal_line(chart);
}
