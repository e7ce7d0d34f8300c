#include "analyses/scaling/series.h"

#include <stdlib.h>

typedef enum { BEST, MEAN, MEDIAN } statistic;

/* The repeats of one region at one size, in one layout. */
typedef struct {
    double size, other_size; /* in cores and nodes, or the other way round */
    tl_string_id layout;
    size_t repeats;
    double seconds, best, mean, worst, deviation;
} point;

typedef struct {
    tl_run *run;
    const tl_model_runs *runs;
    bool is_weak, by_nodes, per_day;
    statistic statistic;
    TL_ARRAY(point) points, chosen; /* of the region in hand; the best at each size */
    tl_table *curves, *layouts, *fits;
    size_t most_sizes;
} study;

/* The second and the last column change places for nodes. */
static const tl_column curve_columns[] = {
    {"region"},
    {"cores", TL_ROLE_AMOUNT},
    {"seconds", TL_ROLE_SECONDS},
    {"speedup", TL_ROLE_AMOUNT},
    {"ideal_speedup", TL_ROLE_AMOUNT, TL_SHOW_NEVER},
    {"efficiency_percent", TL_ROLE_PERCENT, TL_SHOW_BAR},
    {"karp_flatt", TL_ROLE_AMOUNT},
    {"repeats", TL_ROLE_AMOUNT, TL_SHOW_IF_ROOM},
    {"best_s", TL_ROLE_SECONDS, TL_SHOW_NEVER},
    {"mean_s", TL_ROLE_SECONDS, TL_SHOW_NEVER},
    {"worst_s", TL_ROLE_SECONDS, TL_SHOW_NEVER},
    {"stddev_s", TL_ROLE_SECONDS, TL_SHOW_IF_ROOM},
    {"spread_percent", TL_ROLE_PERCENT, TL_SHOW_IF_ROOM},
    {"layout", TL_ROLE_LABEL, TL_SHOW_NEVER},
    {"component", TL_ROLE_LABEL, TL_SHOW_NEVER},
    {"path", TL_ROLE_LABEL, TL_SHOW_NEVER},
    {"nodes", TL_ROLE_AMOUNT, TL_SHOW_IF_ROOM},
};
static const tl_column layout_columns[] = {
    {"region"},
    {"size", TL_ROLE_AMOUNT},
    {"layout"},
    {"seconds", TL_ROLE_SECONDS},
    {"repeats", TL_ROLE_AMOUNT},
    {"slower_percent", TL_ROLE_PERCENT, TL_SHOW_BAR},
};
static const tl_column fit_columns[] = {
    {"region"},
    {"sizes", TL_ROLE_AMOUNT},
    {"serial_s", TL_ROLE_SECONDS},
    {"parallel_s", TL_ROLE_SECONDS},
    {"serial_percent", TL_ROLE_PERCENT},
    {"speedup_limit", TL_ROLE_AMOUNT},
    {"residual_s", TL_ROLE_SECONDS},
    {"residual_percent", TL_ROLE_PERCENT},
};
static const tl_schema schemas[] = {
    TL_SCHEMA("scaling", "Scaling", curve_columns),
    TL_SCHEMA("scaling_layouts", "Layouts of the same size", layout_columns),
    TL_SCHEMA("scaling_fit", "Amdahl's law: seconds = serial + parallel / size", fit_columns)};

static double size_of(const study *s, const scaling_sample *sample) {
    return s->by_nodes ? sample->nodes : sample->cores;
}

static int by_place(const void *left, const void *right, void *context) {
    const study *s = context;
    const scaling_sample *a = left;
    const scaling_sample *b = right;
    int order = TL_ORDER(size_of(s, a), size_of(s, b));
    if (!order && a->layout != b->layout)
        order =
            tl_slice_compare(tl_pool_text(s->run->pool, a->layout), tl_pool_text(s->run->pool, b->layout));
    order = order ? order : TL_ORDER(a->seconds, b->seconds);
    return order ? order : TL_ORDER(a->run, b->run);
}

/* The repeats rise. */
static point point_of(const study *s, const scaling_sample *repeats, size_t count) {
    point p = {size_of(s, repeats),
               s->by_nodes ? repeats->cores : repeats->nodes,
               repeats->layout,
               count,
               .best = repeats[0].seconds,
               .worst = repeats[count - 1].seconds};
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        p.mean += repeats[i].seconds;
    p.mean /= (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (repeats[i].seconds - p.mean) * (repeats[i].seconds - p.mean);
    p.deviation = count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
    p.seconds = s->statistic == BEST   ? p.best
                : s->statistic == MEAN ? p.mean
                                       : (repeats[(count - 1) / 2].seconds + repeats[count / 2].seconds) / 2;
    return p;
}

static bool find_points(study *s, scaling_series *series) {
    scaling_sample *samples = series->samples.items;
    s->points.count = s->chosen.count = 0;
    qsort_r(samples, series->samples.count, sizeof *samples, by_place, s);
    for (size_t first = 0, end = 0; first < series->samples.count; first = end) {
        while (end < series->samples.count && size_of(s, &samples[end]) == size_of(s, &samples[first]) &&
               samples[end].layout == samples[first].layout)
            end++;
        point p = point_of(s, samples + first, end - first);
        bool is_new_size = !first || size_of(s, &samples[first - 1]) != p.size;
        if ((is_new_size && !tl_array_push(&s->chosen, p)) || !tl_array_push(&s->points, p))
            return false;
        point *best = &s->chosen.items[s->chosen.count - 1];
        *best = p.seconds < best->seconds ? p : *best;
    }
    s->most_sizes = TL_MAX(s->most_sizes, s->chosen.count);
    return true;
}

/* In weak scaling the work grows with the size, and so the speed-up is the efficiency times their ratio. */
static void fill_point(const study *s, const scaling_series *series, const point *p, tl_value *cells) {
    const point *base = &s->chosen.items[0];
    double ratio = p->size / base->size;
    double gain = base->seconds > 0 && p->seconds > 0 ? base->seconds / p->seconds : NAN;
    double speedup = s->is_weak ? gain * ratio : gain;
    *cells++ = tl_text(tl_slice_of(series->label));
    *cells++ = tl_number_value(p->size);
    *cells++ = tl_real(p->seconds);
    *cells++ = tl_real(speedup);
    *cells++ = tl_real(ratio);
    *cells++ = tl_real(100 * speedup / ratio);
    *cells++ = s->is_weak || p == base ? tl_null() : tl_real((1 / speedup - 1 / ratio) / (1 - 1 / ratio));
    *cells++ = tl_uint(p->repeats);
    *cells++ = tl_real(p->best);
    *cells++ = tl_real(p->mean);
    *cells++ = tl_real(p->worst);
    *cells++ = tl_real(p->deviation);
    *cells++ = p->repeats > 1 && p->mean > 0 ? tl_real(100 * (p->worst - p->best) / p->mean) : tl_null();
    *cells++ = tl_pooled(s->run->pool, p->layout);
    *cells++ = tl_pooled(s->run->pool, series->component);
    *cells++ = tl_pooled(s->run->pool, series->path);
    *cells = tl_number_value(p->other_size);
}

static bool add_layouts(const study *s, const scaling_series *series) {
    const point *points = s->points.items;
    const point *best = s->chosen.items;
    for (size_t i = 0; i < s->points.count; i++) {
        best += best->size != points[i].size;
        if (!(i && points[i - 1].size == points[i].size) &&
            !(i + 1 < s->points.count && points[i + 1].size == points[i].size))
            continue;
        tl_value *cells = tl_table_add_row(s->layouts);
        if (!cells)
            return false;
        *cells++ = tl_text(tl_slice_of(series->label));
        *cells++ = tl_number_value(points[i].size);
        *cells++ = tl_pooled(s->run->pool, points[i].layout);
        *cells++ = tl_real(points[i].seconds);
        *cells++ = tl_uint(points[i].repeats);
        *cells = best->seconds > 0 ? tl_real(100 * (points[i].seconds / best->seconds - 1)) : tl_null();
    }
    return true;
}

/* Least squares on 1 / size. Where a part comes out negative, the best fit has none of it. */
static void fill_fit(const point *points, size_t count, tl_value *cells) {
    double mean_x = 0;
    double mean_y = 0;
    for (size_t i = 0; i < count; i++) {
        mean_x += 1 / points[i].size / (double)count;
        mean_y += points[i].seconds / (double)count;
    }
    double xx = 0;
    double xy = 0;
    for (size_t i = 0; i < count; i++) {
        xx += (1 / points[i].size - mean_x) * (1 / points[i].size - mean_x);
        xy += (1 / points[i].size - mean_x) * (points[i].seconds - mean_y);
    }
    double parallel = fmax(xy / xx, 0);
    double serial = mean_y - parallel * mean_x;
    if (serial < 0) {
        serial = 0;
        parallel = (xy + (double)count * mean_x * mean_y) / (xx + (double)count * mean_x * mean_x);
    }
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow(points[i].seconds - serial - parallel / points[i].size, 2);
    double at_base = serial + parallel / points[0].size;
    double residual = sqrt(squares / (double)count);
    *cells++ = tl_uint(count);
    *cells++ = tl_real(serial);
    *cells++ = tl_real(parallel);
    *cells++ = at_base > 0 ? tl_real(100 * serial / at_base) : tl_null();
    *cells++ = serial > 1e-12 * at_base ? tl_real(at_base / serial) : tl_null();
    *cells++ = tl_real(residual);
    *cells = mean_y > 0 ? tl_real(100 * residual / mean_y) : tl_null();
}

static bool add_region(study *s, scaling_series *series) {
    if (!series->samples.count)
        return true;
    if (!find_points(s, series) || !add_layouts(s, series))
        return false;
    for (size_t i = 0; i < s->chosen.count; i++) {
        tl_value *cells = tl_table_add_row(s->curves);
        if (!cells)
            return false;
        fill_point(s, series, &s->chosen.items[i], cells);
    }
    if (s->is_weak || s->chosen.count < 2)
        return true;
    tl_value *cells = tl_table_add_row(s->fits);
    if (cells) {
        cells[0] = tl_text(tl_slice_of(series->label));
        fill_fit(s->chosen.items, s->chosen.count, cells + 1);
    }
    return cells;
}

/* Without a choice, sizes are cores if any are known, and times are by the day if the runs differ in length.
 */
static void choose_units(study *s, const scaling_regions *regions, bool has_axis) {
    bool has_cores = false;
    bool has_nodes = false;
    double days = NAN;
    for (size_t i = 0; i < regions->list.count; i++)
        for (size_t j = 0; j < regions->list.items[i].samples.count; j++) {
            const scaling_sample *sample = &regions->list.items[i].samples.items[j];
            has_cores |= sample->cores > 0;
            has_nodes |= sample->nodes > 0;
            days = isnan(days) ? sample->days : days;
            s->per_day |= fabs(sample->days - days) > 0;
        }
    s->by_nodes |= !has_axis && !has_cores && has_nodes;
}

static bool prepare_samples(const study *s, scaling_series *series, tl_error *error) {
    for (size_t i = 0; i < series->samples.count; i++) {
        scaling_sample *sample = &series->samples.items[i];
        const char *name = s->runs->list.items[sample->run].name;
        if (isnan(size_of(s, sample)))
            return tl_fail(error, TL_ERROR_INPUT,
                           s->by_nodes
                               ? "%s: nothing tells its nodes; give --cores-per-node N or --nodes N,..."
                               : "%s: nothing tells its cores; give --cores N,... with one for each run",
                           name);
        if (s->per_day && isnan(sample->days))
            return tl_fail(
                error, TL_ERROR_INPUT,
                "%s: times are by the simulated day, and nothing tells its length; give --days N,...", name);
        sample->seconds /= s->per_day ? sample->days : 1;
    }
    return true;
}

static bool read_options(study *s, tl_error *error) {
    static const char *const statistics[] = {"best", "mean", "median"};
    const tl_settings *settings = s->run->settings;
    const char *axis = tl_setting_text(settings, "x");
    const char *repeats = tl_setting_text(settings, "repeats");
    s->is_weak = tl_setting_text(settings, "weak");
    s->per_day = tl_setting_text(settings, "per-day");
    s->by_nodes = axis && !strcmp(axis, "nodes");
    while (repeats && s->statistic < MEDIAN && strcmp(repeats, statistics[s->statistic]) != 0)
        s->statistic++;
    if (repeats && strcmp(repeats, statistics[s->statistic]) != 0)
        return tl_fail(error, TL_ERROR_USAGE, "--repeats takes best, mean or median, not '%s'", repeats);
    return !axis || s->by_nodes || !strcmp(axis, "cores") ||
           tl_fail(error, TL_ERROR_USAGE, "--x takes cores or nodes, not '%s'", axis);
}

static bool start_tables(study *s, const scaling_regions *regions, tl_answer *answer, tl_error *error) {
    tl_table **tables[] = {&s->curves, &s->layouts, &s->fits};
    for (size_t i = 0; i < TL_COUNT(tables); i++)
        if (!(*tables[i] = tl_answer_add(answer, tl_run_table(s->run, &schemas[i], 0), error)))
            return false;
    tl_column *columns = s->curves->columns.items;
    columns[1].name = s->by_nodes ? "nodes" : "cores";
    columns[TL_COUNT(curve_columns) - 1].name = s->by_nodes ? "cores" : "nodes";
    tl_buffer title = {0};
    tl_buffer_printf(&title, "%s scaling: %s%s", s->is_weak ? "Weak" : "Strong", regions->measure,
                     s->per_day ? ", for each simulated day" : "");
    s->curves->title = tl_table_keep(s->curves, TL_TEXT, &title).text;
    s->curves->omitted_rows = regions->omitted;
    tl_buffer_free(&title);
    return true;
}

/* People are spared the tables that have no rows. */
static bool finish_tables(const study *s, tl_answer *answer, tl_error *error) {
    tl_run *run = s->run;
    tl_ordering ordering;
    if (run->sort &&
        !tl_run_ordering(run, s->curves->columns.items, s->curves->columns.count, NULL, &ordering, error))
        return false;
    if (run->sort)
        tl_table_arrange(s->curves, &ordering, 1, 0);
    size_t kept = 0;
    for (size_t i = 0; i < answer->tables.count; i++) {
        tl_table *table = answer->tables.items[i];
        scaling_hide_unknown(table);
        if (table == s->curves || table->row_count || !run->settings->for_people)
            answer->tables.items[kept++] = table;
        else
            tl_table_free(table);
    }
    answer->tables.count = kept;
    tl_notices_add(&run->notices, TL_NOTICE_AMBIGUOUS, NULL, TL_NO_OFFSET,
                   s->per_day && !tl_setting_text(run->settings, "per-day"),
                   "the runs differ in length, so times are for each simulated day");
    tl_notices_add(&run->notices, TL_NOTICE_UNKNOWN, NULL, TL_NO_OFFSET, s->most_sizes == 1,
                   "no region has run at two sizes; if the sizes are wrong, give --cores N,...");
    return true;
}

static bool answer_scaling(const tl_analysis *self, tl_run *run, tl_answer *answer, tl_error *error) {
    (void)self;
    tl_model_runs runs = {0};
    scaling_regions regions = {0};
    study s = {run, &runs};
    bool ok = read_options(&s, error) && tl_read_runs(run, true, &runs, error) &&
              scaling_find_regions(run, &runs, &regions, error);
    if (ok)
        choose_units(&s, &regions, tl_setting_text(run->settings, "x"));
    ok = ok && start_tables(&s, &regions, answer, error);
    for (size_t i = 0; ok && i < regions.list.count; i++)
        ok = prepare_samples(&s, &regions.list.items[i], error) &&
             (add_region(&s, &regions.list.items[i]) || tl_out_of_memory(error));
    ok = ok && finish_tables(&s, answer, error) && scaling_add_runs(run, &runs, answer, error);
    free(s.points.items);
    free(s.chosen.items);
    scaling_regions_free(&regions);
    tl_model_runs_free(&runs);
    return ok;
}

static const tl_schema *schema_at(const tl_analysis *self, size_t index) {
    (void)self;
    return index < TL_COUNT(schemas)    ? &schemas[index]
           : index == TL_COUNT(schemas) ? &scaling_runs_schema
                                        : NULL;
}

const tl_analysis tl_scaling = {
    {.name = "scaling",
     .summary = "speed-up and efficiency of each region, from runs at several sizes",
     .description =
         "A run is a log, a run folder, an archive or a trace. A study, a folder of runs, or a CSV file of cores,\n"
         "region and seconds gives many. Each region is held against its own cores, from its smallest size.\n"
         "--limit counts regions.",
     .examples = "tracelode scaling runs/\n"
                 "tracelode scaling runs/*.log --weak --region 'Main loop' -o scaling.svg\n"
                 "tracelode scaling times.csv --x nodes --cores-per-node 48 --repeats mean\n",
     .options =
         (const tl_option[]){
             {"weak", NULL, "the work grows with the size"},
             {"x", "cores|nodes", "what a size is (default: cores)"},
             {"repeats", "NAME", "which time stands for repeats: best (the default), mean or median"},
             {"per-day", NULL, "times for each simulated day, also where runs are equally long"},
             SCALING_REGION_OPTIONS,
             TL_RUN_OPTIONS,
             {0}},
     .screen_rows = 6},
    answer_scaling,
    schema_at,
    scaling_check,
};
