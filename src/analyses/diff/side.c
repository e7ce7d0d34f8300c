/* Each side is one of the other commands' tables. */
#include "analyses/diff/diff.h"
#include "query/outcome.h"

/* What "by" takes beside the fields of events. */
typedef struct {
    const char *by;
    const tl_analysis *analysis;
    const char *table;
    const char *keys[2], *variant;
} grouping;

static const grouping groupings[] = {
    {"path", &tl_tree, "tree", {"path"}},
    {"stage", &tl_requests, "request_stages", {"model", "stage"}, "version"},
    {"syscall", &tl_syscalls, "syscall_names", {"syscall"}},
};

static const grouping by_fields = {NULL, &tl_top, "top"};

static const grouping *grouping_of(const char *by) {
    for (size_t i = 0; i < TL_COUNT(groupings); i++)
        if (!strcmp(by, groupings[i].by))
            return &groupings[i];
    return &by_fields;
}

static tl_slice keep(diff_side *side, tl_buffer *text) {
    side->text.failed |= text->failed;
    tl_slice kept = text->length ? tl_arena_copy(&side->text, tl_buffer_slice(text)) : TL_LITERAL("");
    tl_buffer_free(text);
    return kept;
}

static void add_key(tl_buffer *name, tl_value key, const char *before) {
    tl_buffer_add_string(name, before);
    tl_buffer_repeat(name, "-", !key.type);
    tl_add_exact(name, key);
}

/* The keys of `top` are the columns before its count. */
static tl_slice name_of(diff_side *side, const grouping *kind, const tl_table *table, size_t row) {
    tl_buffer name = {0};
    for (size_t i = 0; kind == &by_fields && i < tl_column_of(table, "count"); i++)
        add_key(&name, tl_table_row(table, row)[i], i ? ", " : "");
    for (size_t i = 0; i < TL_COUNT(kind->keys) && kind->keys[i]; i++)
        add_key(&name, tl_cell(table, row, kind->keys[i]), i ? ": " : "");
    return keep(side, &name);
}

/* Most commands give any percentile, and the others the usual three. NULL if the table lacks it. */
static const char *percentile_column(const tl_table *table, double percent) {
    if (tl_column_of(table, "percentile_ns") != SIZE_MAX)
        return "percentile_ns";
    return percent == 50 ? "p50_ns" : percent == 90 ? "p90_ns" : percent == 99 ? "p99_ns" : NULL;
}

static diff_entry entry_of(const diff_plan *plan, const tl_table *table, size_t row) {
    const char *percentile = percentile_column(table, plan->percent);
    double total = tl_cell_number(table, row, "total_ns");
    double count = tl_cell_number(table, row, "count");
    double mean = tl_column_of(table, "mean_ns") == SIZE_MAX && count > 0
                      ? total / count
                      : tl_cell_number(table, row, "mean_ns");
    return (diff_entry){.count = tl_cell(table, row, "count"),
                        .total = tl_cell(table, row, "total_ns"),
                        .mean = mean,
                        .self = tl_cell_number(table, row, "self_ns"),
                        .percentile = percentile ? tl_cell_number(table, row, percentile) : NAN,
                        .low = tl_cell_number(table, row, "percentile_low_ns"),
                        .high = tl_cell_number(table, row, "percentile_high_ns"),
                        /* The count includes events that have no duration. */
                        .size = mean > 0 ? round(total / mean) : count,
                        .deviation = tl_cell_number(table, row, "stddev_ns")};
}

static bool read_table(const diff_plan *plan, diff_side *side, const grouping *kind, const tl_table *table) {
    for (size_t row = 0; row < tl_rows_of(table); row++) {
        diff_entry entry = entry_of(plan, table, row);
        tl_buffer variant = {0};
        tl_add_exact(&variant, kind->variant ? tl_cell(table, row, kind->variant) : tl_null());
        entry.name = name_of(side, kind, table, row);
        entry.variant = keep(side, &variant);
        side->has_durations |= !isnan(entry.mean) || tl_cell_number(table, row, "total_ns") > 0;
        if (!tl_array_push(&side->entries, entry))
            return false;
    }
    return !side->text.failed;
}

/* Where there are no timers either, the first error says more. */
static bool read_log(diff_side *side, const char *by, tl_error *error) {
    tl_error own = {TL_OK};
    tl_question question = {&tl_timers, {{"clock", "wall"}}};
    const tl_answer *reply = tl_ask(side->inquiry, &question, &own);
    if (!reply && own.status != TL_ERROR_INPUT)
        *error = own;
    if (!reply)
        return false;
    if (strcmp(by, "name") != 0 && strcmp(by, "path") != 0)
        return tl_fail(error, TL_ERROR_USAGE, "%s: timers are compared --by name or path", side->path);
    side->has_durations = true;
    return diff_read_timers(side, tl_reply_table(reply, "timers"), !strcmp(by, "path"), error);
}

static bool read_side(const diff_plan *plan, diff_side *side, const char *by, tl_error *error) {
    const grouping *kind = grouping_of(by);
    /* A tree keeps the spread of its regions only when it is asked for a percentile. */
    const char *percent = plan->metric == DIFF_PERCENTILE ? plan->metric_name + 1 : kind->by ? "50" : NULL;
    tl_question question = {kind->analysis, {{"by", kind->by ? NULL : by}, {"percentile", percent}}};
    side->entries.count = 0;
    side->has_durations = false;
    const tl_answer *reply = tl_ask(side->inquiry, &question, error);
    if (!reply)
        return tl_outcome_lacks_traces(tl_inquiry_run(side->inquiry), error) && read_log(side, by, error);
    /* `tree` takes logs too, but by their mean rank, and without telling repeats apart. */
    if (!tl_inquiry_met(side->inquiry, NULL))
        return read_log(side, by, error);
    const tl_table *table = tl_reply_table(reply, kind->table);
    if (table && plan->metric == DIFF_PERCENTILE && !percentile_column(table, plan->percent))
        return tl_fail(error, TL_ERROR_USAGE, "--by %s has only the percentiles p50, p90 and p99", by);
    return read_table(plan, side, kind, table) || tl_out_of_memory(error);
}

static bool has_calls(const diff_side *side) {
    for (size_t i = 0; i < side->entries.count; i++)
        if (tl_slice_has(side->entries.items[i].name, "syscall_exit_") ||
            tl_slice_has(side->entries.items[i].name, "syscalls:sys_exit"))
            return true;
    return false;
}

static const char *suitable_grouping(const diff_plan *plan, const diff_side *side) {
    if (tl_inquiry_met(side->inquiry, "triton"))
        return "stage";
    return !side->has_durations && has_calls(side) && plan->metric != DIFF_COUNT ? "syscall" : "name";
}

static bool read_both(const diff_plan *plan, diff_side *sides, tl_error *error) {
    for (diff_side *side = sides; side < sides + DIFF_SIDES; side++)
        if (!read_side(plan, side, plan->by, error))
            return false;
    return true;
}

bool diff_read_sides(diff_plan *plan, diff_side *sides, tl_error *error) {
    bool is_chosen = plan->by;
    plan->by = is_chosen ? plan->by : plan->metric == DIFF_SELF ? "path" : "name";
    if (!read_both(plan, sides, error))
        return false;
    const char *suitable = suitable_grouping(plan, &sides[DIFF_BASE]);
    if (is_chosen || plan->metric == DIFF_SELF || !strcmp(suitable, "name") ||
        strcmp(suitable, suitable_grouping(plan, &sides[DIFF_NEW])) != 0)
        return true;
    plan->by = suitable;
    return read_both(plan, sides, error);
}
