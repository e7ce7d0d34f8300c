/* Each rank's steps, and the rank that the others wait for.
 *
 * A collective runs from each rank's arrival until the last one's is done, so the rank that comes last spends
 * the least time communicating. That needs no common clock. */
#include "analyses/gpu/report.h"

#include <stdlib.h>

static const tl_column step_columns[] = {
    GPU_RANK_COLUMN,         {"step"},         {"ts_ns", TL_ROLE_TIME_NS, TL_SHOW_NEVER},
    {"wall_ns", TL_ROLE_NS}, GPU_BUSY_COLUMNS, GPU_FILE_COLUMN};
const tl_sheet_kind gpu_steps_sheet = {TL_SCHEMA("gpu_steps", "Steps", step_columns), "step"};

static const gpu_step *step_of(const gpu_report *report, const uint64_t *key) {
    return &report->profiles.items[key[GPU_PROFILE]].steps.items[key[GPU_FIRST]];
}

bool gpu_fill_steps(gpu_report *report, tl_sheet *sheet) {
    const tl_map *steps = &report->tallies[GPU_STEPS];
    for (size_t i = 0; i < steps->count; i++) {
        const uint64_t *key = tl_map_key(steps, i);
        const gpu_step *step = step_of(report, key);
        tl_value *cells = gpu_new_row(report, sheet, key);
        cells[0] = tl_int(step->number);
        cells[1] = gpu_time(&report->profiles.items[key[GPU_PROFILE]], step->ts);
        cells[2] = tl_int(step->dur);
        gpu_fill_busy(tl_map_value(steps, i), cells + 3);
    }
    return true;
}

static const tl_column straggler_columns[] = {GPU_RANK_COLUMN,
                                              {"step", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
                                              {"ranks", TL_ROLE_AMOUNT},
                                              {"basis"},
                                              {"lag_ns", TL_ROLE_NS, TL_SHOW_BAR},
                                              {"lag_percent", TL_ROLE_PERCENT},
                                              {"median_step_ns", TL_ROLE_NS},
                                              {"longest_step_ns", TL_ROLE_NS},
                                              GPU_FILE_COLUMN};
const tl_sheet_kind gpu_stragglers_sheet = {
    TL_SCHEMA("gpu_stragglers", "The rank that the others wait for", straggler_columns), "step"};

/* One rank in one step. */
typedef struct {
    uint64_t window, profile;
    int64_t step;
    uint64_t step_ns, communication_ns;
} runner;

static int by_step(const void *left, const void *right) {
    const runner *a = left;
    const runner *b = right;
    int order = a->window != b->window ? TL_ORDER(a->window, b->window) : TL_ORDER(a->step, b->step);
    return order ? order : TL_ORDER(a->profile, b->profile);
}

static int longest_first(const void *left, const void *right) {
    const runner *a = left;
    const runner *b = right;
    return a->step_ns != b->step_ns ? TL_ORDER(b->step_ns, a->step_ns) : by_step(a, b);
}

static int quietest_first(const void *left, const void *right) {
    const runner *a = left;
    const runner *b = right;
    return a->communication_ns != b->communication_ns ? TL_ORDER(a->communication_ns, b->communication_ns)
                                                      : by_step(a, b);
}

/* The lag is against the median of the others. Of two middle values, that nearer the straggler is taken. */
static void add_straggler(const gpu_report *report, tl_sheet *sheet, runner *runners, size_t count) {
    bool all_communicate = true;
    for (size_t i = 0; i < count; i++)
        all_communicate &= runners[i].communication_ns > 0;
    qsort(runners, count, sizeof *runners, longest_first);
    uint64_t longest_ns = runners[0].step_ns;
    uint64_t median_ns = runners[count / 2].step_ns;
    uint64_t lag_ns = longest_ns - median_ns;
    if (all_communicate) {
        qsort(runners, count, sizeof *runners, quietest_first);
        lag_ns = runners[count / 2].communication_ns - runners[0].communication_ns;
    }
    tl_value *cells = gpu_new_row(report, sheet, (uint64_t[]){runners[0].window, runners[0].profile});
    *cells++ = tl_int_or_null(runners[0].step);
    *cells++ = tl_uint(count);
    *cells++ = tl_text(tl_slice_of(all_communicate ? "least communication" : "longest step"));
    *cells++ = tl_uint(lag_ns);
    *cells++ = tl_ratio(lag_ns, median_ns, 100);
    *cells++ = tl_uint(median_ns);
    *cells = tl_uint(longest_ns);
}

/* A file that repeats a step's number runs once, with the sums. */
static size_t join_repeats(runner *runners, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!kept || by_step(&runners[kept - 1], &runners[i])) {
            runners[kept++] = runners[i];
            continue;
        }
        runners[kept - 1].step_ns += runners[i].step_ns;
        runners[kept - 1].communication_ns += runners[i].communication_ns;
    }
    return kept;
}

/* Without steps, a whole profile stands for one. */
bool gpu_fill_stragglers(gpu_report *report, tl_sheet *sheet) {
    bool has_steps = report->tallies[GPU_STEPS].count;
    const tl_map *tallies = &report->tallies[has_steps ? GPU_STEPS : GPU_RANKS];
    runner *runners = calloc(tallies->count + 1, sizeof *runners);
    if (!runners)
        return false;
    for (size_t i = 0; i < tallies->count; i++) {
        const uint64_t *key = tl_map_key(tallies, i);
        const tl_cover *cover = &((gpu_busy *)tl_map_value(tallies, i))->cover;
        runners[i] =
            (runner){key[GPU_WINDOW], key[GPU_PROFILE], has_steps ? step_of(report, key)->number : TL_NONE,
                     has_steps ? (uint64_t)step_of(report, key)->dur : tl_cover_span(cover),
                     tl_cover_time(cover, 1 << GPU_COMMUNICATION, 0)};
    }
    qsort(runners, tallies->count, sizeof *runners, by_step);
    size_t count = join_repeats(runners, tallies->count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && runners[end].window == runners[first].window &&
               runners[end].step == runners[first].step)
            end++;
        if (end - first > 1)
            add_straggler(report, sheet, runners + first, end - first);
    }
    free(runners);
    return true;
}
