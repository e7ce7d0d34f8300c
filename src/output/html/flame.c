/* A call tree's heaviest regions, as a list that flame.js draws, and as a grid. */
#include "model/words.h"
#include "output/html/page.h"

#include <stdlib.h>

enum { FLAME_REGIONS = 3000, FLAME_BYTES = 400000, GRID_REGIONS = 600, GRID_BYTES = 250000, ROW_BYTES = 100 };

typedef struct {
    double weight; /* its total, or its heaviest descendant's; so no region outweighs its parent */
    size_t row, bytes;
} region;

static int by_weight(const void *left, const void *right) {
    const region *a = left;
    const region *b = right;
    return a->weight != b->weight ? TL_ORDER(b->weight, a->weight) : TL_ORDER(a->row, b->row);
}

static int by_row(const void *left, const void *right) {
    return TL_ORDER(((const region *)left)->row, ((const region *)right)->row);
}

/* Parents come before their children. Going backwards, `below` has the weights that wait for a parent. */
static region *weigh_regions(const tl_table *table) {
    region *regions = calloc(table->row_count + 1, sizeof *regions);
    double *below = calloc(table->row_count + 1, sizeof *below);
    for (size_t row = table->row_count; regions && below && row-- > 0;) {
        size_t depth = (size_t)fmin(fmax(tl_cell_number(table, row, "depth"), 0), (double)row);
        double weight = fmax(tl_cell_number(table, row, "total_ns"), below[depth + 1]);
        below[depth + 1] = 0;
        below[depth] = fmax(below[depth], weight);
        regions[row] =
            (region){weight, row, ROW_BYTES + TL_MIN(tl_cell_text(table, row, "name").length, TL_HTML_NAME)};
    }
    if (!below) {
        free(regions);
        return NULL;
    }
    free(below);
    return regions;
}

/* Moves the heaviest of `count` that fit to the front, in the order of the table, and counts them. */
static size_t choose(region *regions, size_t count, size_t most, size_t room) {
    qsort(regions, count, sizeof *regions, by_weight);
    size_t chosen = 0;
    for (; chosen < TL_MIN(count, most) && regions[chosen].bytes <= room; chosen++)
        room -= regions[chosen].bytes;
    qsort(regions, chosen, sizeof *regions, by_row);
    return chosen;
}

static void add_frame(tl_writer *writer, const tl_table *table, size_t row) {
    tl_buffer *out = &writer->out;
    double total = tl_cell_number(table, row, "total_ns");
    double self = tl_cell_number(table, row, "self_ns");
    double calls = tl_cell_number(table, row, "count");
    tl_buffer_printf(out, "<li data-depth=\"%lld\" data-v=\"", (long long)tl_cell(table, row, "depth").i);
    tl_add_exact(out, tl_value_plainest(tl_real(fmax(total, 0))));
    tl_buffer_printf(out, "\" data-tip=\"%s", tl_time_words(total).text);
    if (!isnan(self))
        tl_buffer_printf(out, ", self %s", tl_time_words(self).text);
    if (calls > 0)
        tl_buffer_printf(out, ", %s call%s", tl_count_words(calls).text, calls == 1 ? "" : "s");
    tl_buffer_add_string(out, "\">");
    tl_html_text(writer, tl_cell_text(table, row, "name"), TL_HTML_NAME);
    tl_buffer_add_string(out, "</li>\n");
}

/* Where no region has a self time, as in a flat table of timers, it is not known what lies within what. */
static bool has_flames(const tl_table *table) {
    return tl_column_sum(table, "self_ns") > 0;
}

void tl_html_tree(tl_writer *writer, const tl_table *table) {
    region *regions = weigh_regions(table);
    if (!regions) {
        writer->out.failed = true;
        return;
    }
    size_t count = choose(regions, table->row_count, FLAME_REGIONS, FLAME_BYTES);
    if (has_flames(table)) {
        tl_buffer_add_string(&writer->out, "<ol class=\"frames\" hidden>\n");
        for (size_t i = 0; i < count && tl_html_has_room(writer); i++)
            add_frame(writer, table, regions[i].row);
        tl_buffer_add_string(&writer->out, "</ol>\n");
        if (count < table->row_count || table->omitted_rows)
            tl_buffer_printf(&writer->out, "<p class=\"note\">The graph has the %s heaviest regions.</p>\n",
                             tl_count_words((double)count).text);
    }
    count = choose(regions, count, GRID_REGIONS, GRID_BYTES);
    tl_html_begin_grid(writer, table);
    size_t rows = 0;
    for (; rows < count && tl_html_has_room(writer); rows++)
        tl_html_grid_row(writer, table, tl_table_row(table, regions[rows].row));
    writer->page.omitted_rows += table->row_count - rows;
    free(regions);
}
