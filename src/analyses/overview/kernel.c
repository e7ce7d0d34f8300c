/* For a kernel trace: busy CPUs, threads that wait for one, failing calls and interrupts. */
#include "analyses/overview/survey.h"

#include <stdio.h>

enum { LEAST_ERRORS = 100, DRAWN_CPUS = 16 };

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

static void add_load(survey *s, tl_table *chart, const tl_answer *reply, tl_value cpu, tl_value series) {
    for (size_t i = 0; i < reply->tables.count; i++) {
        const tl_table *table = reply->tables.items[i];
        for (size_t row = 0;
             !strcmp(table->name, cpu.type ? "cpu_cores" : "cpu_total") && row < table->row_count; row++) {
            if (tl_value_compare(tl_cell(table, row, "cpu"), cpu))
                continue;
            tl_value *cells = tl_table_add_row(chart);
            if (!survey_has_memory(s, cells))
                return;
            cells[0] = series;
            cells[1] = tl_wide((tl_i128)table->begin_ns - tl_cell(s->stats, 0, "begin_ns").i);
            cells[2] = tl_wide((tl_i128)table->end_ns - tl_cell(s->stats, 0, "begin_ns").i);
            cells[4] = tl_cell(table, row, "busy_ns");
        }
    }
}

static void chart_load(survey *s, const tl_table *cores) {
    if (!s->is_report || !cores || s->census->recordings > 1)
        return;
    tl_question question = {&tl_cpu, .limit = DRAWN_CPUS,
                            .window_ns = (int64_t)(s->census->span_ns / SURVEY_TIME_BINS + 1)};
    const tl_answer *reply = survey_ask(s, question);
    tl_table *chart = reply ? survey_new_table(s, &survey_activity_schema, SURVEY_CHART) : NULL;
    if (!chart)
        return;
    chart->title = "Busy CPUs over time";
    add_load(s, chart, reply, tl_null(), tl_text(TL_LITERAL("all CPUs")));
    for (size_t row = 0; cores->row_count > 1 && cores->row_count <= DRAWN_CPUS && row < cores->row_count;
         row++) {
        tl_value cpu = tl_cell(cores, row, "cpu");
        tl_slice name = tl_arena_copy(&chart->text, tl_slice_of(number_option("CPU", cpu).text));
        add_load(s, chart, reply, cpu, tl_text(name));
    }
}

static void survey_cpus(survey *s) {
    const tl_answer *reply = survey_ask(s, (tl_question){&tl_cpu, .limit = survey_enough_rows(s)});
    const tl_table *threads = survey_show(s, reply, "cpu_threads", SURVEY_LEAD);
    const tl_table *cores = survey_show(s, reply, "cpu_cores", SURVEY_DETAIL);
    if (!threads || !cores)
        return;
    survey_offer(s, "CPUs", (survey_dig){"cpu"});
    find_load(s, threads, cores, tl_reply_table(reply, "cpu_total"));
    chart_load(s, cores);
    reply = survey_ask(s, (tl_question){&tl_sched, .limit = survey_enough_rows(s), .sort = "waiting_ns"});
    find_waiting(s, survey_show(s, reply, "sched_threads", SURVEY_DETAIL),
                 (double)threads->end_ns - (double)threads->begin_ns);
    survey_chart_log(s, (tl_question){&tl_sched, {{"log", ""}}}, "From wake-up to running", NULL,
                     "all threads");
}

static void survey_calls(survey *s) {
    const tl_answer *reply =
        survey_ask(s, (tl_question){&tl_syscalls, {{"usage", ""}}, .limit = survey_enough_rows(s)});
    const tl_table *calls = survey_show(s, reply, "syscall_names", SURVEY_HEADLINE);
    if (!calls)
        return;
    survey_offer(s, "calls", (survey_dig){"syscalls"});
    find_errors(s, calls);
    survey_chart_log(s, (tl_question){&tl_syscalls, {{"log", ""}}},
                     "How long the commonest system calls take", calls, "syscall");
}

void survey_kernel(survey *s) {
    size_t kernels = survey_traces_by(s, "lttng-modules") + survey_traces_by(s, "perf");
    s->has_kernel = kernels;
    if (!kernels && !survey_traces_by(s, "ctf"))
        return;
    size_t exhibits = s->exhibits.count;
    survey_cpus(s);
    survey_calls(s);
    const tl_answer *reply = survey_ask(s, (tl_question){&tl_irq, .limit = survey_enough_rows(s)});
    survey_show(s, reply, "irqs", SURVEY_DETAIL);
    find_interrupts(s, tl_reply_table(reply, "irq_cores"));
    if (s->is_report)
        survey_show(s, survey_ask(s, (tl_question){&tl_mem, .limit = s->rows}), "mem_threads", SURVEY_DETAIL);
    s->has_kernel |= s->exhibits.count > exhibits;
    if (kernels > 1 && s->exhibits.count == exhibits) {
        tl_buffer text = {0};
        tl_buffer_add_string(&text, "give one kernel trace at a time to see its CPUs, system calls and I/O");
        survey_tell(s, "note", &text);
    }
}
