/* The tables that have a chart, drawn one below another. Other tables are passed over. */
#include "output/human.h"

#include <math.h>
#include <stdlib.h>

#define WIDE_SIZES 16     /* the largest size over the smallest, from which the axis is logarithmic */
#define WIDE_SPEEDUP 100  /* likewise, where the sizes are close */
#define WIDE_PERCENT 1000 /* an efficiency that would flatten all others */
#define LONGEST_LEGEND 12 /* regions; for more, the keys in the table of times are the legend */
#define LONG_RUN_NAME 32  /* bytes */

static tl_value cell(const tl_table *table, size_t row, const char *name) {
    size_t column = tl_column_index(table->columns.items, table->columns.count, name);
    return column == SIZE_MAX ? tl_null() : tl_table_row(table, row)[column];
}

static double number_at(const tl_table *table, size_t row, const char *name) {
    tl_value value = cell(table, row, name);
    return tl_value_is_number(value) ? (double)tl_value_real(value) : NAN;
}

static tl_slice text_at(const tl_table *table, size_t row, const char *name) {
    tl_value value = cell(table, row, name);
    return tl_value_has_text(value) ? tl_value_text(value) : TL_LITERAL("");
}

/* Moves the writer's scratch text to the arena. */
static tl_slice keep_scratch(tl_writer *writer, tl_arena *texts) {
    tl_slice text = tl_arena_copy(texts, tl_buffer_slice(&writer->scratch));
    writer->scratch.length = 0;
    return text;
}

static tl_slice duration_at(tl_writer *writer, tl_arena *texts, const tl_table *table, size_t row) {
    tl_add_human(writer, &writer->scratch, cell(table, row, "seconds"), TL_ROLE_SECONDS, false);
    return keep_scratch(writer, texts);
}

/* ---- Scaling ---- */

enum { SPEEDUP, IDEAL, EFFICIENCY, CURVES };

typedef struct {
    tl_slice region;
    double size;
    size_t row, first_row; /* its own, and its region's */
} sample;

/* No array has more items than the table has rows. */
typedef struct {
    const char *size_name; /* cores or nodes */
    sample *samples;
    double *sizes; /* distinct and rising */
    tl_chart_point *points[CURVES];
    tl_chart_line *lines[CURVES];
    tl_chart_cell *headings, *times;
    tl_chart_row *regions;
    size_t sample_count, size_count, region_count, ideal_count;
} study;

static int compare_sizes(const void *a, const void *b) {
    return TL_ORDER(*(const double *)a, *(const double *)b);
}

static int by_region(const void *left, const void *right) {
    const sample *a = left;
    const sample *b = right;
    int order = tl_slice_compare(a->region, b->region);
    return order ? order : TL_ORDER(a->row, b->row);
}

static int by_place(const void *left, const void *right) {
    const sample *a = left;
    const sample *b = right;
    return a->first_row != b->first_row ? TL_ORDER(a->first_row, b->first_row) : TL_ORDER(a->size, b->size);
}

/* --sort scatters a region's rows. They are put together again, where the first of them stands. */
static void gather_samples(study *self, const tl_table *table) {
    sample *samples = self->samples;
    for (size_t row = 0; row < table->row_count; row++) {
        double size = number_at(table, row, self->size_name);
        if (!isnan(size))
            samples[self->sample_count++] = (sample){text_at(table, row, "region"), size, row, row};
    }
    qsort(samples, self->sample_count, sizeof *samples, by_region);
    for (size_t i = 1; i < self->sample_count; i++)
        if (tl_slice_equal(samples[i].region, samples[i - 1].region))
            samples[i].first_row = samples[i - 1].first_row;
    qsort(samples, self->sample_count, sizeof *samples, by_place);
}

static void gather_sizes(study *self) {
    for (size_t i = 0; i < self->sample_count; i++)
        self->sizes[i] = self->samples[i].size;
    qsort(self->sizes, self->sample_count, sizeof *self->sizes, compare_sizes);
    for (size_t i = 0; i < self->sample_count; i++)
        if (!i || self->sizes[i] != self->sizes[i - 1])
            self->sizes[self->size_count++] = self->sizes[i];
}

static void gather_regions(study *self, tl_writer *writer, tl_arena *texts, const tl_table *table) {
    static const char *const columns[CURVES] = {"speedup", "ideal_speedup", "efficiency_percent"};
    for (size_t i = 0; i < self->sample_count; i++) {
        const sample *at = &self->samples[i];
        if (!i || at->first_row != at[-1].first_row)
            self->regions[self->region_count++] = (tl_chart_row){at->region, &self->times[i]};
        size_t region = self->region_count - 1;
        size_t count = ++self->regions[region].count;
        const double *size = bsearch(&at->size, self->sizes, self->size_count, sizeof *size, compare_sizes);
        self->times[i] =
            (tl_chart_cell){(size_t)(size - self->sizes), duration_at(writer, texts, table, at->row)};
        for (size_t curve = 0; curve < CURVES; curve++) {
            self->points[curve][i] = (tl_chart_point){at->size, number_at(table, at->row, columns[curve])};
            self->lines[curve][region] =
                (tl_chart_line){at->region, &self->points[curve][i + 1 - count], count};
        }
    }
}

/* Regions with one baseline share an ideal line. Only the longest is kept, or the dashes would fill in. */
static void merge_ideals(study *self) {
    tl_chart_line *ideals = self->lines[IDEAL];
    for (size_t region = 0; region < self->region_count; region++) {
        tl_chart_line line = {TL_LITERAL("ideal"), ideals[region].points, ideals[region].count};
        for (; line.count && isnan(line.points[0].y); line.count--)
            line.points++;
        while (line.count && isnan(line.points[line.count - 1].y))
            line.count--;
        if (line.count < 2)
            continue;
        size_t i = 0;
        while (i < self->ideal_count && ideals[i].points[0].x != line.points[0].x)
            i++;
        if (i == self->ideal_count)
            ideals[self->ideal_count++] = line;
        else if (line.points[line.count - 1].x > ideals[i].points[ideals[i].count - 1].x)
            ideals[i] = line;
    }
}

static double highest(const tl_chart_line *lines, size_t count) {
    double most = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < lines[i].count; j++)
            most = fmax(most, lines[i].points[j].y);
    return most;
}

static void draw_curves(const study *self, tl_chart *chart) {
    double smallest = self->sizes[0];
    double largest = self->sizes[self->size_count - 1];
    tl_chart_axis sizes = {self->size_name, .is_log = smallest > 0 && largest >= smallest * WIDE_SIZES,
                           .ticks = self->sizes, .tick_count = self->size_count};
    /* A rising ideal line is straight only if both axes are of one kind. */
    bool log_speedup = (sizes.is_log && highest(self->lines[IDEAL], self->ideal_count) > 1) ||
                       highest(self->lines[SPEEDUP], self->region_count) >= WIDE_SPEEDUP;
    bool log_efficiency = highest(self->lines[EFFICIENCY], self->region_count) >= WIDE_PERCENT;
    tl_chart_point ends[] = {{smallest, 100}, {largest, 100}};
    tl_chart_line full = {TL_LITERAL("ideal"), ends, TL_COUNT(ends)};
    tl_chart_panel panels[] = {
        {sizes,
         {"Speed-up", log_speedup, .from_zero = true},
         self->lines[SPEEDUP],
         self->lines[IDEAL],
         self->region_count,
         self->ideal_count},
        {sizes,
         {"Efficiency, %", log_efficiency, .from_zero = true},
         self->lines[EFFICIENCY],
         &full,
         self->region_count,
         self->size_count > 1},
    };
    tl_chart_add_panels(chart, panels, TL_COUNT(panels));
    tl_chart_panel named = panels[1];
    if (named.series_count > LONGEST_LEGEND)
        named.series_count = 0;
    tl_chart_add_legend(chart, &named);
}

static void draw_times(const study *self, tl_writer *writer, tl_arena *texts) {
    for (size_t i = 0; i < self->size_count; i++) {
        tl_chart_format_number(&writer->scratch, self->sizes[i]);
        self->headings[i] = (tl_chart_cell){i, keep_scratch(writer, texts)};
    }
    tl_buffer_printf(&writer->scratch, "Time by %s", self->size_name);
    tl_chart_row header = {keep_scratch(writer, texts), self->headings, self->size_count};
    tl_chart_add_table(&writer->chart,
                       &(tl_chart_table){header, self->regions, self->region_count, .has_keys = true});
}

static bool draw_scaling(tl_writer *writer, tl_arena *texts, const tl_table *table) {
    size_t most = table->row_count;
    study self = {.size_name = table->columns.items[1].name,
                  .samples = calloc(most, sizeof *self.samples),
                  .sizes = calloc(most, sizeof *self.sizes),
                  .headings = calloc(most, sizeof *self.headings),
                  .times = calloc(most, sizeof *self.times),
                  .regions = calloc(most, sizeof *self.regions)};
    bool ok = self.samples && self.sizes && self.headings && self.times && self.regions;
    for (size_t curve = 0; curve < CURVES; curve++) {
        self.points[curve] = calloc(most, sizeof *self.points[curve]);
        self.lines[curve] = calloc(most, sizeof *self.lines[curve]);
        ok = ok && self.points[curve] && self.lines[curve];
    }
    if (ok)
        gather_samples(&self, table);
    if (self.sample_count) {
        gather_sizes(&self);
        gather_regions(&self, writer, texts, table);
        merge_ideals(&self);
        draw_curves(&self, &writer->chart);
        draw_times(&self, writer, texts);
    }
    for (size_t curve = 0; curve < CURVES; curve++) {
        free(self.points[curve]);
        free(self.lines[curve]);
    }
    free(self.samples);
    free(self.sizes);
    free(self.headings);
    free(self.times);
    free(self.regions);
    return ok;
}

/* ---- Comparison ---- */

/* Long paths of runs often differ only before a shared end, which is just the part that a chart would keep.
 * So that end moves to a note. */
static void shorten_runs(tl_writer *writer, tl_chart_bar *bars, size_t count) {
    tl_slice end = bars[0].name;
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        tl_slice name = bars[i].name;
        longest = TL_MAX(longest, name.length);
        while (end.length && (end.data[0] != '/' || end.length >= name.length ||
                              !tl_slice_equal(end, tl_slice_from(name, name.length - end.length))))
            end = tl_slice_from(end, 1);
    }
    if (longest <= LONG_RUN_NAME || !end.length)
        return;
    for (size_t i = 0; i < count; i++)
        bars[i].name.length -= end.length;
    tl_buffer_printf(&writer->scratch, "Each run ends in %.*s", (int)end.length, end.data);
    tl_chart_add_note(&writer->chart, tl_buffer_string(&writer->scratch));
    writer->scratch.length = 0;
}

static bool draw_comparison(tl_writer *writer, tl_arena *texts, const tl_table *table) {
    tl_chart_bar *bars = calloc(table->row_count, sizeof *bars);
    if (!bars)
        return false;
    for (size_t row = 0; row < table->row_count; row++)
        bars[row] = (tl_chart_bar){text_at(table, row, "region"), text_at(table, row, "run"),
                                   number_at(table, row, "seconds"), duration_at(writer, texts, table, row)};
    shorten_runs(writer, bars, table->row_count);
    tl_chart_add_bars(&writer->chart, "seconds", bars, table->row_count);
    free(bars);
    return true;
}

/* ---- The format ---- */

static const struct {
    const char *table;
    bool (*draw)(tl_writer *writer, tl_arena *texts, const tl_table *table); /* false without memory */
} charts[] = {{"scaling", draw_scaling}, {"comparison", draw_comparison}};

static void end_page(tl_writer *writer, const tl_table *table) {
    for (size_t i = 0; i < TL_COUNT(charts) && table->row_count; i++) {
        if (strcmp(table->name, charts[i].table) != 0)
            continue;
        tl_arena texts = {0};
        tl_chart_add_heading(&writer->chart, table->title ? table->title : table->name);
        if (!charts[i].draw(writer, &texts, table) || texts.failed)
            writer->out.failed = true;
        if (table->omitted_rows)
            tl_chart_add_note(&writer->chart, "Some regions are left out; --limit 0 shows all.");
        tl_arena_free(&texts);
    }
}

static void finish(tl_writer *writer) {
    tl_chart_write(&writer->chart, &writer->out);
}

const tl_output_format tl_svg_output = {
    "svg", .end_page = end_page, .finish = finish,
    .if_empty =
        "there is nothing to draw as SVG; 'scaling' and 'timers' have charts of the regions that they find"};
