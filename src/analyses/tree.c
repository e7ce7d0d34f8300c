#include "analyses/analysis.h"
#include "query/nesting.h"
#include "query/outcome.h"
#include "query/runs/runs.h"

#include <regex.h>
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
    bool is_share = text.length && given[text.length - 1] == '%';
    tl_value share = is_share ? tl_parse_number((tl_slice){given, text.length - 1}) : tl_null();
    v->least_percent = share.type ? (double)tl_value_real(share) : 0;
    return share.type || tl_slice_is(text, "0") ||
           tl_parse_quantity(text, TL_MEASURE_TIME, 0, &v->least_ns) ||
           tl_fail(error, TL_ERROR_USAGE,
                   "--threshold takes a duration such as 1ms or a share such as 2%%, not '%s'", given);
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

/* A region is also shown when it leads to one that is. */
static void mark_upwards(view *v, tl_region_id count) {
    for (tl_region_id id = count; id-- > 0;) {
        node *n = &v->nodes[id];
        if (!n->depth)
            continue;
        node *parent = &v->nodes[region_of(v, id)->parent];
        n->is_shown |= n->is_allowed && n->is_matched &&
                       (region_of(v, id)->count || region_of(v, id)->lacks_count) &&
                       n->weight >= v->least_ns && percent_of(v, id, n->weight) >= v->least_percent;
        parent->is_shown |= n->is_shown;
        n->is_shown &= !v->levels || n->depth <= v->levels;
        if (parent->depth)
            parent->weight = TL_MAX(parent->weight, n->weight);
    }
}

static tl_value cell_of(const view *v, tl_region_id id, size_t column) {
    const tl_region *region = region_of(v, id);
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
    order = order ? order
                  : tl_ordering_compare(v->ordering, cell_of(v, a, v->ordering.column),
                                        cell_of(v, b, v->ordering.column));
    return order ? order : by_path(v, a, b);
}

/* A limit keeps the heaviest regions, among which a parent always comes before its children. */
static size_t choose(view *v, tl_region_id *ids, tl_region_id count) {
    for (tl_region_id id = 0; id < count; id++)
        ids[id] = id;
    if (v->run->limit)
        qsort_r(ids, count, sizeof *ids, by_weight, v);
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
            node *parent = &v->nodes[region_of(v, ids[i])->parent];
            v->nodes[ids[i]].next_sibling = parent->first_child;
            parent->first_child = ids[i];
        }
    return chosen;
}

static bool add_children(view *v, tl_region_id parent, tl_table *table) {
    size_t length = v->path.length;
    for (tl_region_id id = v->nodes[parent].first_child; id != TL_NO_REGION; id = v->nodes[id].next_sibling) {
        tl_value *cells = tl_table_add_row(table);
        if (!cells)
            return false;
        for (size_t column = 0; column < COLUMNS; column++)
            cells[column] = cell_of(v, id, column);
        tl_buffer_add_string(&v->path, v->nodes[parent].depth ? ";" : "");
        tl_buffer_add(&v->path, tl_value_text(cells[NAME]));
        cells[PATH] = tl_text(tl_arena_copy(&table->text, tl_buffer_slice(&v->path)));
        if (!add_children(v, id, table))
            return false;
        v->path.length = length;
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
        tl_table *table =
            tl_answer_add(answer, tl_run_table(v->run, &schema, region_of(v, ids[i])->window), error);
        ok = table && add_children(v, ids[i], table);
        if (ok) {
            table->omitted_rows = v->nodes[ids[i]].omitted;
            rows += table->row_count;
        }
    }
    tl_notices_add(&v->run->notices, TL_NOTICE_EMPTY, NULL, TL_NO_OFFSET, !rows,
                   count > 1 ? "no region passes --include, --exclude and --threshold"
                             : "no selected event has a duration");
    free(ids);
    free(v->nodes);
    return ok || tl_out_of_memory(error);
}

/* Where there are neither spans nor timers, the first error says more. */
static bool read_profile(view *v, tl_error *error) {
    if (tl_nest_spans(v->run, false, &v->profile, error))
        return true;
    if (!tl_outcome_lacks_traces(v->run, error) || !tl_profile_of_runs(v->run, &v->profile, &(tl_error){0}))
        return false;
    for (tl_region_id id = 1; id < tl_profile_size(&v->profile); id++)
        v->overlaps |= !region_of(v, id)->parent && region_of(v, id)->lacks_self;
    return true;
}

static bool answer_tree(const tl_analysis *self, tl_run *run, tl_answer *answer, tl_error *error) {
    (void)self;
    view v = {.run = run, .profile = tl_profile_make()};
    bool ok =
        read_pattern(&v, "include", &v.include, error) && read_pattern(&v, "exclude", &v.exclude, error) &&
        tl_setting_count(run->settings, "depth", SIZE_MAX, &v.levels, error) && read_threshold(&v, error) &&
        tl_run_ordering(run, columns, COLUMNS, "total_ns", &v.ordering, error) && read_profile(&v, error) &&
        add_tables(&v, answer, error);
    if (v.include.is_set)
        regfree(&v.include.compiled);
    if (v.exclude.is_set)
        regfree(&v.exclude.compiled);
    tl_profile_free(&v.profile);
    tl_buffer_free(&v.path);
    return ok;
}

const tl_analysis tl_tree = {
    {.name = "tree",
     .summary = "the call tree, with total and self time",
     .description =
         "Nests each thread's spans by their intervals, and sums all threads by path. The options below\n"
         "hide rows and change no figure; --where removes spans before they are nested.",
     .examples = "tracelode tree traces/ --depth 2\n"
                 "tracelode tree traces/ --threshold 1% --sort self_ns\n"
                 "tracelode tree traces/ --include read --exclude '^lseek'\n",
     .options =
         (const tl_option[]){
             {"include", "REGEX", "only regions whose name matches, with those above and below them"},
             {"exclude", "REGEX", "hide regions whose name matches, and those below them"},
             {"depth", "N", "only the top N levels"},
             {"threshold", "D|P%", "only regions with at least this total, or this share of all time"},
             {0}},
     .screen_rows = 50},
    answer_tree,
    tl_only_schema,
    .details = &schema,
};
