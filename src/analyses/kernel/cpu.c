#include "analyses/kernel/report.h"

enum { THREADS, CORES };
enum { BUSY_NS, MIGRATIONS, WATCHED_NS, BLIND_NS };

static void note_priority(kernel_report *report, kernel_group *group, const kernel_operation *operation) {
    if (operation->number != TL_NONE)
        kernel_add_count(report, group, operation->number, 1);
}

static void cover(kernel_report *report, const kernel_operation *operation, uint64_t window, uint64_t ns) {
    size_t sum = operation->kind == KERNEL_RUN   ? BUSY_NS
                 : operation->kind == KERNEL_CPU ? WATCHED_NS
                                                 : BLIND_NS;
    kernel_group_of(report, CORES, window, (uint64_t)operation->cpu, 0, 0)->sums[sum] += ns;
    if (operation->kind != KERNEL_RUN)
        return;
    kernel_group *thread = kernel_group_of(report, THREADS, window, operation->thread, 0, 0);
    thread->sums[BUSY_NS] += ns;
    note_priority(report, thread, operation);
}

static void count(kernel_report *report, const kernel_operation *operation, uint64_t window) {
    if (operation->is_cut)
        return;
    kernel_group *thread = kernel_group_of(report, THREADS, window, operation->thread, 0, 0);
    thread->sums[MIGRATIONS] += operation->kind == KERNEL_MIGRATION;
    note_priority(report, thread, operation);
    if (operation->kind != KERNEL_RUN)
        return;
    if (report->views & TL_VIEW_STATS)
        kernel_add_value(report, thread, 0, operation->dur);
    kernel_add_sample(report, (tl_series){window}, operation->dur);
}

static const tl_column thread_columns[] = {
    KERNEL_THREAD_COLUMNS,          {"total_ns", TL_ROLE_NS}, {"percent", TL_ROLE_PERCENT, TL_SHOW_BAR},
    {"migrations", TL_ROLE_AMOUNT}, {"priorities"},
};

static void add_thread(const kernel_row *row) {
    const uint64_t *sums = row->group->sums;
    tl_value *cells = kernel_fill_thread(row, row->keys[0], kernel_new_row(row));
    *cells++ = tl_uint(sums[BUSY_NS]);
    *cells++ = kernel_percent(sums[BUSY_NS], row->window_ns);
    *cells++ =
        row->report->classes->declared & KERNEL_EVENT_BIT(MIGRATION) ? tl_uint(sums[MIGRATIONS]) : tl_null();
    *cells = kernel_counted_keys(row);
}

static const tl_column core_columns[] = {
    KERNEL_CPU_COLUMN,
    {"percent", TL_ROLE_PERCENT, TL_SHOW_BAR},
    {"busy_ns", TL_ROLE_NS},
    {"unknown_ns", TL_ROLE_NS},
};

static void fill_load(const kernel_row *row, tl_value *cells) {
    const uint64_t *sums = row->group->sums;
    *cells++ = kernel_percent(sums[BUSY_NS], (int64_t)(sums[WATCHED_NS] - sums[BLIND_NS]));
    *cells++ = tl_uint(sums[BUSY_NS]);
    *cells = tl_uint(sums[BLIND_NS]);
}

static void add_core(const kernel_row *row) {
    tl_value *cells = kernel_new_row(row);
    cells[0] = tl_uint(row->keys[0]);
    fill_load(row, cells + 1);
}

static const tl_column total_columns[] = {
    {"percent", TL_ROLE_PERCENT},
    {"busy_ns", TL_ROLE_NS},
    {"unknown_ns", TL_ROLE_NS},
};

static void add_total(const kernel_row *row) {
    fill_load(row, kernel_new_row(row));
}

static const tl_column slice_columns[] = {KERNEL_THREAD_COLUMNS, KERNEL_COUNT_COLUMN, TL_DURATION_COLUMNS};

static void add_slices(const kernel_row *row) {
    if (row->group->summaries[0])
        kernel_fill_summary(row, 0, kernel_fill_thread(row, row->keys[0], kernel_new_row(row)));
}

static void name_series(void *report, tl_series series, tl_series_name *name) {
    (void)report;
    (void)series;
    tl_buffer_add_string(&name->title, "Time slices by length");
}

static const tl_column list_columns[] = {
    KERNEL_TIME_COLUMNS, KERNEL_CPU_COLUMN, KERNEL_THREAD_COLUMNS, {"priority", TL_ROLE_LABEL, 0, "number"}};
static const tl_column histogram_columns[] = {TL_DISTRIBUTION_COLUMNS(TL_ROLE_NS, "_ns")};

static const kernel_analysis cpu = {
    .kinds = KERNEL_BIT(KERNEL_RUN) | KERNEL_BIT(KERNEL_CPU) | KERNEL_BIT(KERNEL_BLIND) |
             KERNEL_BIT(KERNEL_MIGRATION) | KERNEL_BIT(KERNEL_PRIORITY),
    .usual_views = TL_VIEW_USAGE,
    .requirements = (const kernel_requirement[]){{KERNEL_EVENT_BIT(SWITCH), "sched_switch"}, {0}},
    .tallies = (const kernel_tally[]){{TL_SCHEMA("cpu_threads", "CPU time by thread", thread_columns),
                                       TL_VIEW_USAGE, 0, THREADS, KERNEL_ALL_KEYS, "total_ns", add_thread},
                                      {TL_SCHEMA("cpu_cores", "Use of each CPU", core_columns), TL_VIEW_USAGE,
                                       0, CORES, KERNEL_ALL_KEYS, "cpu", add_core},
                                      {TL_SCHEMA("cpu_total", "Use of all CPUs", total_columns),
                                       TL_VIEW_USAGE, 0, CORES, 0, "percent", add_total},
                                      {TL_SCHEMA("cpu_slices", "Time slices by thread", slice_columns),
                                       TL_VIEW_STATS, 0, THREADS, KERNEL_ALL_KEYS, "total_ns", add_slices},
                                      {.views = 0}},
    .lists =
        (const kernel_list[]){
            {TL_SCHEMA("cpu_top", "Longest time slices", list_columns), TL_VIEW_TOP, KERNEL_BIT(KERNEL_RUN)},
            {TL_SCHEMA("cpu_log", "Time slices", list_columns), TL_VIEW_LOG, KERNEL_BIT(KERNEL_RUN)},
            {.view = 0}},
    .histogram = TL_SCHEMA("cpu_histogram", "Time slices by length", histogram_columns),
    .count = count,
    .cover = cover,
    .name_series = name_series,
};

const tl_analysis tl_cpu = {
    {.name = "cpu",
     .summary = "kernel: time on the CPUs, by thread and by CPU",
     .description =
         "Follows sched_switch. 100% is one CPU, and a thread's time includes interrupts. A slice is one stay\n"
         "on a CPU.",
     .examples = "tracelode cpu kernel/\n"
                 "tracelode cpu kernel/ --procname postgres --refresh 1s\n"
                 "tracelode cpu kernel/ --top --cpu 2\n",
     .options = (const tl_option[]){{"usage", NULL, "time by thread and by CPU (the default)"},
                                    {"stats", NULL, "the lengths of each thread's slices"},
                                    {"top", NULL, "the longest slices"},
                                    {"log", NULL, "every slice"},
                                    KERNEL_OPTIONS,
                                    KERNEL_DURATION_OPTIONS,
                                    {0}},
     .screen_rows = 20},
    KERNEL_ANALYSIS(cpu),
};
