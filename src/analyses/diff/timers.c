/* A side made of timer logs. A region's time is its slowest rank's. Ranks wait for each other and so are no
 * sample; the reports of repeated runs are. */
#include "analyses/diff/diff.h"

#include <stdlib.h>

typedef struct {
    diff_entry entry;
    tl_slice file;
    double report; /* its number in the file */
    size_t row;
    double ns, self_ns, calls, cores;
} timer;

static int by_region(const timer *a, const timer *b) {
    int order = tl_slice_compare(a->entry.name, b->entry.name);
    return order ? order : tl_slice_compare(a->entry.variant, b->entry.variant);
}

static int by_place(const void *left, const void *right) {
    int order = by_region(left, right);
    return order ? order : TL_ORDER(((const timer *)left)->row, ((const timer *)right)->row);
}

/* Each row of a CSV file is a run of its own. */
static timer timer_at(const tl_table *table, size_t row, bool by_path) {
    double slowest = tl_cell_number(table, row, "max_s");
    bool is_csv = tl_slice_is(tl_cell_text(table, row, "format"), "csv");
    return (timer){
        {tl_cell_text(table, row, by_path ? "path" : "region"), tl_cell_text(table, row, "component")},
        tl_cell_text(table, row, "file"),
        is_csv ? (double)row : tl_cell_number(table, row, "summary"),
        row,
        1e9 * (isnan(slowest) ? tl_cell_number(table, row, "mean_s") : slowest),
        1e9 * tl_cell_number(table, row, "self_s"),
        tl_cell_number(table, row, "count"),
        tl_cell_number(table, row, "cores")};
}

/* A region that one report has in several places gives their sum. Returns how many timers are left. */
static size_t sum_within_reports(timer *timers, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        timer *last = &timers[kept - (kept > 0)];
        if (kept && !by_region(last, &timers[i]) && tl_slice_equal(last->file, timers[i].file) &&
            last->report == timers[i].report) {
            last->ns += timers[i].ns;
            last->self_ns += timers[i].self_ns;
            last->calls += timers[i].calls;
        } else {
            timers[kept++] = timers[i];
        }
    }
    return kept;
}

static diff_entry entry_of_repeats(const timer *repeats, size_t count) {
    timer mean = {0};
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        mean.ns += repeats[i].ns;
        mean.self_ns += repeats[i].self_ns;
        mean.calls += repeats[i].calls;
    }
    double size = (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow(repeats[i].ns - mean.ns / size, 2);
    return (diff_entry){repeats->entry.name,
                        repeats->entry.variant,
                        tl_number_value(mean.calls / size),
                        tl_number_value(round(mean.ns / size)),
                        .mean = mean.calls > 0 ? mean.ns / mean.calls : NAN,
                        .self = mean.self_ns / size,
                        .percentile = NAN,
                        .size = size,
                        .deviation = count > 1 ? sqrt(squares / (size - 1)) : NAN,
                        .samples_runs = true};
}

bool diff_read_timers(diff_side *side, const tl_table *table, bool by_path, tl_error *error) {
    timer *timers = calloc(tl_rows_of(table) + 1, sizeof *timers);
    if (!timers)
        return tl_out_of_memory(error);
    size_t count = 0;
    for (size_t row = 0; row < tl_rows_of(table); row++) {
        timers[count] = timer_at(table, row, by_path);
        count += !tl_slice_is(tl_cell_text(table, row, "scope"), "exclusive");
    }
    qsort(timers, count, sizeof *timers, by_place);
    count = sum_within_reports(timers, count);
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        for (; end < count && !by_region(&timers[first], &timers[end]); end++)
            side->mixes_sizes |= islessgreater(timers[first].cores, timers[end].cores);
        ok = tl_array_push(&side->entries, entry_of_repeats(timers + first, end - first));
    }
    free(timers);
    return ok || tl_out_of_memory(error);
}
