/* For a kernel trace: busy CPUs, threads that wait for one, failing calls and interrupts. */
#include "analyses/overview/kernel_charts.h"

#include <stdio.h>

enum { LEAST_ERRORS = 100 };

#define FULL_PERCENT 90.0
#define SPARE_PERCENT 50.0
#define HOG_SHARE 0.5
#define LEAST_HOG_PERCENT 20.0
#define WAITING_SHARE 0.1
#define ERROR_SHARE 0.2
#define INTERRUPT_PERCENT 10.0

static tl_words thread_words(const tl_table *table, size_t row) {
    tl_words words;
    snprintf(words.text, sizeof words.text, "%.300s (%.30s)", tl_name_words(tl_cell(table, row, "name")).text,
             tl_name_words(tl_cell(table, row, "tid")).text);
    return words;
}

static tl_words number_option(const char *before, tl_value number) {
    return survey_option(before, tl_slice_of(tl_name_words(number).text));
}

static void find_load(survey *s, const tl_table *threads, const tl_table *cores, const tl_table *total) {
    double mean = tl_cell_number(total, 0, "percent");
    size_t busiest = tl_row_of_most(cores, "percent");
    double most = tl_cell_number(cores, busiest, "percent");
    double thread_ns = tl_cell_number(threads, 0, "total_ns");
    double busy_ns = tl_cell_number(total, 0, "busy_ns");
    if (mean >= FULL_PERCENT)
        survey_find(s, "cpu load", (survey_dig){"cpu"}, "The machine is full: its %s %s busy.",
                    tl_rows_of(cores) > 1 ? "CPUs are" : "CPU is", tl_share_words(mean, 100).text);
    else if (most >= FULL_PERCENT && mean <= SPARE_PERCENT)
        survey_find(s, "cpu load",
                    (survey_dig){"cpu", number_option("--cpu", tl_cell(cores, busiest, "cpu")).text},
                    "CPU %s is %s busy, while all %zu together are %s busy.",
                    tl_name_words(tl_cell(cores, busiest, "cpu")).text, tl_share_words(most, 100).text,
                    cores->row_count, tl_share_words(mean, 100).text);
    if (tl_cell_number(threads, 0, "percent") >= LEAST_HOG_PERCENT &&
        survey_stands_out(thread_ns, busy_ns, HOG_SHARE, tl_rows_of(threads)))
        survey_find(s, "cpu hog",
                    (survey_dig){"cpu", number_option("--top --tid", tl_cell(threads, 0, "tid")).text},
                    "%s takes %s of all the CPU time that is used: %s of %s.", thread_words(threads, 0).text,
                    tl_share_words(thread_ns, busy_ns).text, tl_time_words(thread_ns).text,
                    tl_time_words(busy_ns).text);
}

static void find_waiting(survey *s, const tl_table *threads, double span_ns) {
    double waiting = tl_cell_number(threads, 0, "waiting_ns");
    if (waiting > 0 && waiting >= WAITING_SHARE * span_ns)
        survey_find(
            s, "cpu wait",
            (survey_dig){"sched", number_option("--preempted --top --tid", tl_cell(threads, 0, "tid")).text},
            "%s could have run but had no CPU for %s, %s of the trace; %s of that followed preemptions.",
            thread_words(threads, 0).text, tl_time_words(waiting).text, tl_share_words(waiting, span_ns).text,
            tl_share_words(tl_cell_number(threads, 0, "preempted_ns"), waiting).text);
}

static void find_errors(survey *s, const tl_table *calls) {
    size_t worst = SIZE_MAX;
    double most = LEAST_ERRORS - 1;
    for (size_t row = 0; row < tl_rows_of(calls); row++) {
        double errors = tl_cell_number(calls, row, "errors");
        if (errors > most && errors >= ERROR_SHARE * tl_cell_number(calls, row, "count")) {
            most = errors;
            worst = row;
        }
    }
    if (worst == SIZE_MAX)
        return;
    tl_value name = tl_cell(calls, worst, "syscall");
    survey_find(s, "errors", (survey_dig){"syscalls", survey_where("--stats", "name", name, NULL).text},
                "%s fails in %s of its %s.", tl_name_words(name).text, tl_count_words(most).text,
                survey_plural(tl_cell_number(calls, worst, "count"), "call").text);
}

static void find_interrupts(survey *s, const tl_table *cores) {
    size_t row = tl_row_of_most(cores, "percent");
    double percent = tl_cell_number(cores, row, "percent");
    if (percent >= INTERRUPT_PERCENT)
        survey_find(
            s, "interrupts", (survey_dig){"irq", number_option("--cpu", tl_cell(cores, row, "cpu")).text},
            "CPU %s spends %s of its time in %s interrupts.", tl_name_words(tl_cell(cores, row, "cpu")).text,
            tl_share_words(percent, 100).text, tl_name_words(tl_cell(cores, row, "kind")).text);
}

static void survey_cpus(survey *s, const tl_answer *reply, const survey_kernel_charts *charts) {
    const tl_table *threads = survey_show(s, reply, "cpu_threads", SURVEY_LEAD);
    const tl_table *cores = survey_show(s, reply, "cpu_cores", SURVEY_DETAIL);
    if (!threads || !cores)
        return;
    survey_offer(s, "CPUs", (survey_dig){"cpu"});
    find_load(s, threads, cores, tl_reply_table(reply, "cpu_total"));
    survey_chart_load(s, charts, cores);
    find_waiting(s, survey_show(s, reply, "sched_threads", SURVEY_DETAIL),
                 (double)threads->end_ns - (double)threads->begin_ns);
    survey_chart_wakeups(s, charts);
}

static void survey_calls(survey *s, const tl_answer *reply, const survey_kernel_charts *charts) {
    const tl_table *calls = survey_show(s, reply, "syscall_names", SURVEY_HEADLINE);
    if (!calls)
        return;
    survey_offer(s, "calls", (survey_dig){"syscalls"});
    find_errors(s, calls);
    survey_chart_calls(s, charts, calls);
}

static bool answer_all(const tl_analysis *self, tl_run *run, tl_answer *answer, tl_error *error) {
    survey_kernel_charts *charts = *(survey_kernel_charts *const *)self->details;
    bool is_report = charts->survey->is_report;
    kernel_listener listener = is_report ? survey_kernel_listener(charts) : (kernel_listener){0};
    const kernel_part parts[] = {{&tl_cpu, TL_VIEW_USAGE, listener},
                                 {&tl_sched, TL_VIEW_STATS, listener},
                                 {&tl_syscalls, TL_VIEW_USAGE, listener},
                                 {&tl_irq, TL_VIEW_USAGE | TL_VIEW_STATS},
                                 {&tl_mem, TL_VIEW_USAGE}};
    _Static_assert(TL_COUNT(parts) <= KERNEL_MOST_PARTS, "a pass has room for all");
    /* No finding is about the last. */
    return kernel_answer_parts(parts, TL_COUNT(parts) - !is_report, run, answer, error);
}

void survey_kernel(survey *s) {
    size_t kernels = survey_traces_by(s, "lttng-modules") + survey_traces_by(s, "perf");
    s->has_kernel = kernels;
    if (!kernels && !survey_traces_by(s, "ctf"))
        return;
    size_t exhibits = s->exhibits.count;
    survey_kernel_charts charts = survey_kernel_charts_make(s);
    tl_analysis all = {
        .answer = answer_all, .details = &(survey_kernel_charts *){&charts}, .intersects = true};
    const tl_answer *reply = survey_ask(s, (tl_question){&all, .limit = survey_enough_rows(s)});
    survey_cpus(s, reply, &charts);
    survey_calls(s, reply, &charts);
    survey_kernel_charts_free(&charts);
    survey_show(s, reply, "irqs", SURVEY_DETAIL);
    find_interrupts(s, tl_reply_table(reply, "irq_cores"));
    survey_show(s, reply, "mem_threads", SURVEY_DETAIL);
    s->has_kernel |= s->exhibits.count > exhibits;
    if (kernels > 1 && s->exhibits.count == exhibits) {
        tl_buffer text = {0};
        tl_buffer_add_string(&text, "give one kernel trace at a time to see its CPUs, system calls and I/O");
        survey_tell(s, "note", &text);
    }
}
