#include "analyses/analysis.h"
#include "analyses/tree/metrics.h"
#include "query/nesting.h"
#include "query/outcome.h"
#include "query/percentile.h"
#include "query/runs/runs.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME, PATH, DEPTH, COUNT, TOTAL, SELF, PERCENT, COLUMNS };

static const tl_column columns[COLUMNS] = {
    {"name", TL_ROLE_LABEL, 0},
    {"path", TL_ROLE_LABEL, TL_SHOW_NEVER},
    {"depth", TL_ROLE_LABEL, TL_SHOW_INDENT},
    {"count", TL_ROLE_AMOUNT, 0},
    {"total_ns", TL_ROLE_NS, 0},
    {"self_ns", TL_ROLE_NS, 0},
    {"percent", TL_ROLE_PERCENT, TL_SHOW_BAR},
};

/* With --percentile, these come before the percentile's own. */
static const tl_column spread_columns[] = {{"mean_ns", TL_ROLE_NS},
                                           {"stddev_ns", TL_ROLE_NS, TL_SHOW_IF_ROOM}};

enum { SPREAD_COLUMNS = TL_COUNT(spread_columns) + TL_PERCENTILE_COLUMNS };

static const tl_schema schema = TL_SCHEMA("tree", "Call tree", columns);

typedef struct {
    regex_t compiled;
    bool is_set;
} pattern;

/* How a region is shown. */
typedef struct {
    tl_region_id first_child, next_sibling, root;
    uint32_t depth;  /* 0 for a root */
    tl_i128 weight;  /* its total, or its heaviest descendant's; for a root, the sum of the top level */
    tl_value rank;   /* its cell in the column to sort by */
    bool is_allowed; /* it passes --exclude */
    bool is_matched; /* it or an ancestor passes --include */
    bool is_shown;
    size_t omitted; /* in a root: rows cut by the limit */
    size_t shown;
} node;

typedef struct {
    tl_run *run;
    pattern include, exclude;
    size_t levels;
    int64_t least_ns;
    double least_percent;
    tl_value least_metric; /* of the first that --metric names */
    bool is_flat;
    double percent; /* 0 without --percentile */
    tl_nesting_plan plan;
    tl_map durations;
    tree_metrics metrics;
    TL_ARRAY(tl_column) columns;
    TL_ARRAY(size_t) metric_of; /* for each column after the usual ones and the spread */
    size_t first_metric;        /* its column */
    tl_ordering ordering;
    tl_profile profile;
    bool overlaps; /* a flat table of timers does not say which lies within which */
    node *nodes;
    tl_buffer path;
} view;

static bool read_pattern(const view *v, const char *option, pattern *p, tl_error *error) {
    const char *text = tl_setting_text(v->run->settings, option);
    int status = text ? regcomp(&p->compiled, text, REG_EXTENDED | REG_NOSUB) : 0;
    p->is_set = text && !status;
    if (!status)
        return true;
    char reason[128];
    regerror(status, &p->compiled, reason, sizeof reason);
    return tl_fail(error, TL_ERROR_USAGE, "--%s: '%s' is no regular expression: %s", option, text, reason);
}

static bool read_threshold(view *v, tl_error *error) {
    const char *given = tl_setting_text(v->run->settings, "threshold");
    if (!given)
        return true;
    tl_slice text = tl_slice_of(given);
    v->least_metric = tl_setting_text(v->run->settings, "metric") ? tl_parse_number(text) : tl_null();
    bool is_share = text.length && given[text.length - 1] == '%';
    tl_value share = is_share ? tl_parse_number((tl_slice){given, text.length - 1}) : tl_null();
    v->least_percent = share.type ? (double)tl_value_real(share) : 0;
    return share.type || v->least_metric.type || tl_slice_is(text, "0") ||
           tl_parse_quantity(text, TL_MEASURE_TIME, 0, &v->least_ns) ||
           tl_fail(
               error, TL_ERROR_USAGE,
               "--threshold takes a duration such as 1ms, a share such as 2%%, or a number with --metric, not '%s'",
               given);
}

static const tl_region *region_of(const view *v, tl_region_id id) {
    return tl_profile_region(&v->profile, id);
}

static bool matches(const view *v, const pattern *p, tl_region_id id) {
    return p->is_set &&
           !regexec(&p->compiled, tl_pool_text(v->run->pool, region_of(v, id)->name).data, 0, NULL, 0);
}

static double percent_of(const view *v, tl_region_id id, tl_i128 ns) {
    tl_i128 whole = v->nodes[v->nodes[id].root].weight;
    return whole ? 100 * (double)ns / (double)whole : 0;
}

static void mark_downwards(view *v, tl_region_id count) {
    for (tl_region_id id = 0; id < count; id++) {
        const tl_region *region = region_of(v, id);
        node *n = &v->nodes[id];
        *n = (node){TL_NO_REGION, TL_NO_REGION, id, .is_allowed = true, .is_matched = !v->include.is_set};
        if (region->parent == TL_NO_REGION)
            continue;
        node *parent = &v->nodes[region->parent];
        n->root = parent->root;
        n->depth = parent->depth + 1;
        n->weight = region->total_ns;
        n->is_allowed = parent->is_allowed && !matches(v, &v->exclude, id);
        n->is_matched = parent->is_matched || matches(v, &v->include, id);
        if (!parent->depth)
            parent->weight =
                v->overlaps ? TL_MAX(parent->weight, region->total_ns) : parent->weight + region->total_ns;
    }
}

static tl_value metric_of(const view *v, size_t index, tl_region_id id) {
    tl_region_id root = v->nodes[id].root;
    return tree_metric_value(&v->metrics, &v->metrics.list.items[index], id, root, v->nodes[root].weight);
}

static bool passes_threshold(const view *v, tl_region_id id) {
    if (!v->least_metric.type)
        return v->nodes[id].weight >= v->least_ns &&
               percent_of(v, id, v->nodes[id].weight) >= v->least_percent;
    tl_value value = metric_of(v, 0, id);
    return tl_value_is_number(value) && tl_value_compare(value, v->least_metric) >= 0;
}

/* A region is also shown when it leads to one that is. */
static void mark_upwards(view *v, tl_region_id count) {
    for (tl_region_id id = count; id-- > 0;) {
        node *n = &v->nodes[id];
        if (!n->depth)
            continue;
        node *parent = &v->nodes[region_of(v, id)->parent];
        n->is_shown |= n->is_allowed && n->is_matched &&
                       (region_of(v, id)->count || region_of(v, id)->lacks_count) && passes_threshold(v, id);
        parent->is_shown |= n->is_shown && !v->is_flat;
        n->is_shown &= !v->levels || n->depth <= v->levels;
        if (parent->depth)
            parent->weight = TL_MAX(parent->weight, n->weight);
    }
}

static tl_value spread_of(const view *v, tl_region_id id, size_t index) {
    tl_value figures[TL_SUMMARY_COLUMNS] = {0};
    tl_value cells[SPREAD_COLUMNS] = {0};
    tl_summary *summary = tl_map_find(&v->durations, &(uint64_t){id});
    if (!summary)
        return tl_null();
    tl_summary_fill(summary, figures);
    cells[0] = figures[TL_MEAN];
    cells[1] = figures[TL_DEVIATION];
    if (index >= TL_COUNT(spread_columns))
        tl_percentile_fill(summary, v->percent, figures, cells + TL_COUNT(spread_columns));
    return cells[index];
}

static tl_value cell_of(const view *v, tl_region_id id, size_t column) {
    const tl_region *region = region_of(v, id);
    if (column >= v->first_metric)
        return metric_of(v, v->metric_of.items[column - v->first_metric], id);
    if (column >= COLUMNS)
        return spread_of(v, id, column - COLUMNS);
    switch (column) {
    case DEPTH: return tl_int((int64_t)v->nodes[id].depth - 1);
    case COUNT: return region->lacks_count ? tl_null() : tl_uint(region->count);
    case TOTAL: return tl_wide(region->total_ns);
    case SELF: return region->lacks_self ? tl_null() : tl_wide(region->self_ns);
    case PERCENT: return tl_real(percent_of(v, id, region->total_ns));
    default: return tl_pooled(v->run->pool, region->name);
    }
}

/* Ids depend on thread timing, so ties go by the names on the path. */
static int by_path(const view *v, tl_region_id a, tl_region_id b) {
    int order = TL_ORDER(v->nodes[a].depth, v->nodes[b].depth);
    for (; !order && a != b && v->nodes[a].depth; a = region_of(v, a)->parent, b = region_of(v, b)->parent)
        order = tl_value_compare(cell_of(v, a, NAME), cell_of(v, b, NAME));
    return order ? order : TL_ORDER(region_of(v, a)->window, region_of(v, b)->window);
}

static int by_weight(const void *left, const void *right, void *context) {
    const view *v = context;
    tl_region_id a = *(const tl_region_id *)left;
    tl_region_id b = *(const tl_region_id *)right;
    int order = TL_ORDER(v->nodes[b].weight, v->nodes[a].weight);
    return order ? order : by_path(v, a, b);
}

static int by_ordering(const void *left, const void *right, void *context) {
    const view *v = context;
    tl_region_id a = *(const tl_region_id *)left;
    tl_region_id b = *(const tl_region_id *)right;
    int order = TL_ORDER(region_of(v, a)->window, region_of(v, b)->window);
    order = order ? order : TL_ORDER(v->nodes[a].depth > 0, v->nodes[b].depth > 0);
    order = order ? order : tl_ordering_compare(v->ordering, v->nodes[a].rank, v->nodes[b].rank);
    return order ? order : by_path(v, a, b);
}

/* A limit keeps the heaviest regions, among which a parent always comes before its children. */
static size_t choose(view *v, tl_region_id *ids, tl_region_id count) {
    for (tl_region_id id = 0; id < count; id++) {
        ids[id] = id;
        v->nodes[id].rank =
            v->nodes[id].depth && v->nodes[id].is_shown ? cell_of(v, id, v->ordering.column) : tl_null();
    }
    if (v->run->limit)
        qsort_r(ids, count, sizeof *ids, v->is_flat ? by_ordering : by_weight, v);
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++) {
        const node *n = &v->nodes[ids[i]];
        node *root = &v->nodes[n->root];
        if (n->depth && !n->is_shown)
            continue;
        if (n->depth && v->run->limit && root->shown++ >= v->run->limit)
            root->omitted++;
        else
            ids[chosen++] = ids[i];
    }
    qsort_r(ids, chosen, sizeof *ids, by_ordering, v);
    for (size_t i = chosen; i-- > 0;)
        if (v->nodes[ids[i]].depth) {
            node *parent = &v->nodes[v->is_flat ? v->nodes[ids[i]].root : region_of(v, ids[i])->parent];
            v->nodes[ids[i]].next_sibling = parent->first_child;
            parent->first_child = ids[i];
        }
    return chosen;
}

static void add_path(view *v, tl_region_id id) {
    if (v->nodes[id].depth > 1) {
        add_path(v, region_of(v, id)->parent);
        tl_buffer_add_char(&v->path, ';');
    }
    tl_buffer_add(&v->path, tl_pool_text(v->run->pool, region_of(v, id)->name));
}

static bool add_children(view *v, tl_region_id parent, tl_table *table) {
    for (tl_region_id id = v->nodes[parent].first_child; id != TL_NO_REGION; id = v->nodes[id].next_sibling) {
        tl_value *cells = tl_table_add_row(table);
        if (!cells)
            return false;
        for (size_t column = 0; column < v->columns.count; column++)
            cells[column] = cell_of(v, id, column);
        v->path.length = 0;
        add_path(v, id);
        cells[PATH] = tl_table_keep(table, TL_TEXT, &v->path);
        if (!add_children(v, id, table))
            return false;
    }
    return !v->path.failed && !table->text.failed;
}

static bool add_tables(view *v, tl_answer *answer, tl_error *error) {
    if (!tl_profile_size(&v->profile) && tl_profile_root(&v->profile, 0) == TL_NO_REGION)
        return tl_out_of_memory(error);
    tl_region_id count = (tl_region_id)tl_profile_size(&v->profile);
    tl_region_id *ids = calloc(count, sizeof *ids);
    v->nodes = calloc(count, sizeof *v->nodes);
    bool ok = ids && v->nodes;
    size_t chosen = 0;
    if (ok) {
        mark_downwards(v, count);
        mark_upwards(v, count);
        chosen = choose(v, ids, count);
    }
    size_t rows = 0;
    for (size_t i = 0; ok && i < chosen; i++) {
        if (v->nodes[ids[i]].depth)
            continue;
        tl_table *table = tl_answer_add(
            answer,
            tl_run_table(v->run, &(tl_schema){schema.name, schema.title, v->columns.items, v->columns.count},
                         region_of(v, ids[i])->window),
            error);
        ok = table && add_children(v, ids[i], table);
        if (ok) {
            table->omitted_rows = v->nodes[ids[i]].omitted;
            rows += table->row_count;
        }
    }
    tl_notices_add(&v->run->notices, TL_NOTICE_EMPTY, NULL, TL_NO_OFFSET, !rows,
                   count > 1 ? "no region passes --include, --exclude and --threshold"
                             : "no selected event has a duration; periods makes spans of such events");
    free(ids);
    free(v->nodes);
    return ok || tl_out_of_memory(error);
}

/* Where there are neither spans nor timers, the first error says more. */
static bool read_profile(view *v, tl_error *error) {
    if (tl_nest(v->run, &v->plan, &v->profile, error))
        return true;
    if (!tl_outcome_lacks_traces(v->run, error) || !tl_profile_of_runs(v->run, &v->profile, &(tl_error){0}))
        return false;
    for (tl_region_id id = 1; id < tl_profile_size(&v->profile); id++)
        v->overlaps |= !region_of(v, id)->parent && region_of(v, id)->lacks_self;
    return true;
}

static bool add_columns(view *v, const tl_column *added, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!tl_array_push(&v->columns, added[i]))
            return false;
    return true;
}

/* A profile's own metric may be called as one of our columns is, and then gains an underscore. */
static void rename_if_taken(view *v, tree_metric *metric) {
    if (metric->subject != TREE_OF_METRIC ||
        tl_column_index(v->columns.items, v->first_metric, metric->column.name) == SIZE_MAX)
        return;
    char name[32];
    snprintf(name, sizeof name, "%s_", metric->column.name);
    metric->column.name = tl_pool_text(v->run->pool, tl_pool_intern(v->run->pool, tl_slice_of(name))).data;
}

/* A column that is asked for twice is shown once. */
static bool choose_columns(view *v, tl_error *error) {
    if (!tree_metrics_choose(&v->metrics, v->run, &v->profile, error))
        return false;
    bool ok = add_columns(v, columns, COLUMNS) &&
              (!v->plan.durations || (add_columns(v, spread_columns, TL_COUNT(spread_columns)) &&
                                      add_columns(v, tl_percentile_columns, TL_PERCENTILE_COLUMNS)));
    v->first_metric = v->columns.count;
    for (size_t i = 0; ok && i < v->metrics.list.count; i++) {
        rename_if_taken(v, &v->metrics.list.items[i]);
        const tl_column *column = &v->metrics.list.items[i].column;
        ok = tl_column_index(v->columns.items, v->columns.count, column->name) != SIZE_MAX ||
             (add_columns(v, column, 1) && tl_array_push(&v->metric_of, i));
    }
    if (!ok)
        return tl_out_of_memory(error);
    if (v->is_flat)
        v->columns.items[DEPTH].show = 0;
    if (v->run->sort || !tl_setting_text(v->run->settings, "metric") || !v->metrics.list.count)
        return tl_run_ordering(v->run, v->columns.items, v->columns.count, "total_ns", &v->ordering, error);
    const tl_column *first = &v->metrics.list.items[0].column;
    v->ordering = (tl_ordering){tl_column_index(v->columns.items, v->columns.count, first->name),
                                first->role != TL_ROLE_LABEL};
    return true;
}

static bool read_options(view *v, tl_error *error) {
    const tl_settings *settings = v->run->settings;
    v->is_flat = tl_setting_text(settings, "flat");
    v->plan.durations = tl_setting_text(settings, "percentile") ? &v->durations : NULL;
    return read_pattern(v, "include", &v->include, error) && read_pattern(v, "exclude", &v->exclude, error) &&
           tl_setting_count(settings, "depth", SIZE_MAX, &v->levels, error) && read_threshold(v, error) &&
           tl_frame_format_read(settings, &v->plan.frames, error) &&
           tl_percentile_read(settings, &v->percent, error);
}

static void free_view(view *v) {
    if (v->include.is_set)
        regfree(&v->include.compiled);
    if (v->exclude.is_set)
        regfree(&v->exclude.compiled);
    for (size_t i = 0; i < v->durations.count; i++)
        tl_summary_free(tl_map_value(&v->durations, i));
    tl_map_free(&v->durations);
    free(v->metrics.list.items);
    free(v->columns.items);
    free(v->metric_of.items);
    tl_profile_free(&v->profile);
    tl_buffer_free(&v->path);
}

static bool answer_tree(const tl_analysis *self, tl_run *run, tl_answer *answer, tl_error *error) {
    (void)self;
    view v = {.run = run, .durations = tl_map_make(1, sizeof(tl_summary)), .profile = tl_profile_make()};
    bool ok = read_options(&v, error) && read_profile(&v, error) && choose_columns(&v, error) &&
              (tl_setting_text(run->settings, "list-metrics")
                   ? tl_answer_add(answer, tree_metrics_table(&v.metrics), error) != NULL
                   : add_tables(&v, answer, error));
    free_view(&v);
    return ok;
}

static const tl_schema *schema_at(const tl_analysis *self, size_t index) {
    (void)self;
    return index == 0 ? &schema : index == 1 ? &tree_metrics_schema : NULL;
}

const tl_analysis tl_tree = {
    {.name = "tree",
     .summary = "the call tree, with total and self time",
     .description =
         "Nests each thread's spans by their intervals, and sums all threads by path. Requests nest by their\n"
         "parents, and a profile keeps its tree and its metrics. --include, --exclude, --depth and --threshold\n"
         "hide rows and change no figure; --where removes spans before they are nested.",
     .examples = "tracelode tree traces/ --depth 2\n"
                 "tracelode tree traces/ --threshold 1% --sort self_ns\n"
                 "tracelode tree traces/ --include read --exclude '^lseek'\n"
                 "tracelode tree proton.hatchet --metric tflop16/s,avg_time/us,util\n",
     .options =
         (const tl_option[]){
             {"include", "REGEX", "only regions whose name matches, with those above and below them"},
             {"exclude", "REGEX", "hide regions whose name matches, and those below them"},
             {"depth", "N", "only the top N levels"},
             {"threshold", "D|P%|X",
              "only regions with at least this total, share of all time, or first --metric"},
             {"metric", "NAME,...", "columns such as bytes/%, avg_time/us, tflop16/s, gbyte/s or util"},
             {"list-metrics", NULL, "only list the metrics that the input has"},
             {"frames", "FORMAT",
              "Python frames as full, file_function_line, function_line or file_function"},
             {"flat", NULL, "one sorted list of all regions"},
             TL_PERCENTILE_OPTION,
             {0}},
     .screen_rows = 50},
    answer_tree,
    schema_at,
};
