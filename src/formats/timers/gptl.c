/* GPTL: the statistics across ranks, in CIME's layout and its own, and each thread's tree. */
#include "formats/timers/log.h"

static const timer_layout summary_layout = {
    (const timer_heading[]){{"processes", TL_TIMER_RANKS, TIMER_WHOLE},
                            {"nranks", TL_TIMER_RANKS, TIMER_WHOLE},
                            {"threads", TL_TIMER_CORES, TIMER_WHOLE},
                            {"count", TL_TIMER_COUNT, TIMER_ANY_WORD},
                            {"ncalls", TL_TIMER_COUNT, TIMER_ANY_WORD},
                            {"walltotal", TIMER_SUM, TIMER_REAL},
                            {"mean_time", TL_TIMER_MEAN, TIMER_REAL},
                            {"std_dev", TL_TIMER_DEVIATION, TIMER_REAL},
                            {"wallmax", TL_TIMER_MAX, TIMER_REAL},
                            {"wallmin", TL_TIMER_MIN, TIMER_REAL},
                            {"proc", TIMER_ITS_RANK, TIMER_WHOLE},
                            {"rank", TIMER_ITS_RANK, TIMER_WHOLE},
                            {"thrd", TIMER_UNUSED, TIMER_WHOLE},
                            {"thread", TIMER_UNUSED, TIMER_WHOLE},
                            {0}},
    "()"};

/* Here the extremes are of single calls. */
static const timer_layout own_layout = {
    (const timer_heading[]){{"Called", TL_TIMER_COUNT, TIMER_ANY_WORD},
                            {"Wallclock", TIMER_OWN_TIME, TIMER_REAL},
                            {"Wall", TIMER_OWN_TIME, TIMER_REAL},
                            {"UTR Overhead", TIMER_UNUSED, TIMER_ANY_WORD},
                            {0}},
    ""};

/* Each is kept as its number plus 1, so that 0 is unknown. */
enum { RANKS, THREADS, RANK, THREAD };

static bool is_summary_header(tl_slice text) {
    return timer_starts(text, "name ") && tl_slice_has(text, "wallmax");
}

static bool is_own_header(tl_slice text) {
    return (timer_starts(text, "On ") || timer_starts(text, "Called ")) && tl_slice_has(text, "Called ") &&
           tl_slice_has(text, " Wall");
}

static bool read_title(timer_lane *lane, tl_slice text) {
    static const char *const markers[][2] = {{"***** GLOBAL STATISTICS", "("},
                                             {"Total ranks in communicator", "="},
                                             {"nthreads on rank", "="},
                                             {"************ PROCESS", "PROCESS"},
                                             {"Stats for thread", "thread"}};
    static const size_t places[] = {RANKS, RANKS, THREADS, RANK, THREAD};
    for (size_t i = 0; i < TL_COUNT(markers); i++) {
        if (!timer_starts(text, markers[i][0]))
            continue;
        text.length -= text.data[text.length - 1] == ':';
        double number = timer_number_after(text, markers[i][1]);
        if (lane)
            lane->numbers[places[i]] = number >= 0 && number < INT32_MAX ? number + 1 : 0;
        return true;
    }
    return false;
}

static bool begins(const timer_file *file, tl_slice text) {
    (void)file;
    return is_summary_header(text) || read_title(NULL, text);
}

static void begin_summary(timer_lane *lane, tl_slice text) {
    tl_report *report = timer_begin_report(lane);
    report->cores =
        lane->numbers[RANKS] > 0 ? (lane->numbers[RANKS] - 1) * fmax(lane->numbers[THREADS] - 1, 1) : NAN;
    timer_read_header(lane, &summary_layout, timer_after(text, "name"));
}

static void begin_thread(timer_lane *lane, tl_slice text) {
    tl_report *report = timer_begin_report(lane);
    tl_buffer *name = &lane->file->scratch;
    report->is_tree = report->is_one_rank = true;
    report->rank = lane->numbers[RANK] > 0 ? (int64_t)lane->numbers[RANK] - 1 : lane->label;
    double suffix = timer_number_after(timer_path_part(lane->file->source->path, 0), "timing.");
    report->rank = report->rank < 0 && suffix >= 0 && suffix < INT32_MAX ? (int64_t)suffix : report->rank;
    name->length = 0;
    tl_buffer_printf(name, "gptl thread %d", (int)lane->numbers[THREAD] - 1);
    report->component = tl_pool_intern(lane->file->pool, tl_buffer_slice(name));
    lane->numbers[THREAD] = 0;
    timer_read_header(lane, &own_layout, text);
}

/* A star in the first column marks a timer with several parents. */
static void add_timer(timer_lane *lane, timer_row *row) {
    tl_report *report = lane->report;
    double *values = row->values;
    if (report->is_tree && row->name.length > 1 && row->name.data[0] == '*' && row->name.data[1] == ' ') {
        tl_slice name = timer_trim(tl_slice_from(row->name, 1));
        row->indent += (size_t)(name.data - row->name.data);
        row->name = name;
    }
    if (row->name.length > 2 && row->name.data[0] == '"' && row->name.data[row->name.length - 1] == '"')
        row->name = (tl_slice){row->name.data + 1, row->name.length - 2};
    if (values[TL_TIMER_CORES] > 0)
        values[TL_TIMER_MEAN] = values[TIMER_SUM] / values[TL_TIMER_CORES];
    else
        values[TL_TIMER_CORES] = values[TL_TIMER_RANKS] * fmax(lane->numbers[THREADS] - 1, 1);
    const tl_timer *timer = timer_add_row(lane, row);
    report->cores = fmax(report->cores, values[TL_TIMER_CORES]);
    tl_fact_offer(&report->facts[TL_FACT_WALL],
                  (tl_fact){timer->figures[TL_TIMER_MAX], TL_TOLD_BY_TIMERS, "GPTL's longest timer"});
    tl_fact_offer(&report->facts[TL_FACT_CORES],
                  (tl_fact){report->cores, TL_TOLD_BY_TIMERS, "GPTL's ranks and threads"});
}

static timer_verdict read_line(timer_lane *lane, tl_slice line, tl_slice text) {
    timer_row row;
    if (timer_split_row(&lane->header, line, &row)) {
        add_timer(lane, &row);
    } else if (is_summary_header(text)) {
        begin_summary(lane, text);
    } else if (lane->numbers[THREAD] > 0 && is_own_header(text)) {
        begin_thread(lane, text);
    } else if (read_title(lane, text) ||
               (lane->header.layout && (!text.length || timer_starts(text, "Overhead sum")))) {
        lane->header.layout = NULL;
    } else {
        return TIMER_STRAY;
    }
    return TIMER_TAKEN;
}

/* Hundreds of lines about parents and hashes can lie between two threads' tables. */
const timer_dialect timer_gptl = {TL_TIMERS_GPTL, "name |nthreads|***** GL|********|Total ra|Stats for",
                                  begins, read_line, .reads_to_end = true};
