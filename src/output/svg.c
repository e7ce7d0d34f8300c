/* The tables that have a chart, drawn one below another. Other tables are passed over. */
#include "output/figures/figure.h"
#include "output/writer.h"

static void end_page(tl_writer *writer, const tl_table *table) {
    if (!tl_has_figure(table))
        return;
    tl_chart_add_heading(&writer->chart, table->title ? table->title : table->name);
    tl_draw_figure(&writer->chart, table);
    if (table->omitted_rows && strcmp(table->name, "diff") != 0)
        tl_chart_add_note(&writer->chart, "Some regions are left out; --limit 0 shows all.");
}

static void finish(tl_writer *writer) {
    tl_chart_write(&writer->chart, &writer->out);
}

const tl_output_format tl_svg_output = {
    "svg", .end_page = end_page, .finish = finish,
    .if_empty =
        "there is nothing to draw as SVG; 'scaling' and 'timers' have charts of the regions that they find, and so have 'diff' and histograms"};
