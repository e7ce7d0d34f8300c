/* For a model's logs: what the runs are, and in a single run what takes the time and which ranks lag. */
#include "analyses/overview/survey.h"

enum {
    NAMED_FORMATS = 12,
    REPORT_REGIONS = 3000,
    COMPARED_REGIONS = 8,
    MOST_COMPARED_RUNS = 12,
    REPORT_TABLES = 12
};

#define HOT_SHARE 0.25
#define LEAST_IMBALANCE_PERCENT 20.0
#define IMBALANCE_SHARE 0.05 /* of the run's time */

static void add_formats(tl_buffer *out, const tl_table *timers) {
    tl_slice named[NAMED_FORMATS];
    size_t count = 0;
    for (size_t row = 0; row < tl_rows_of(timers) && count < NAMED_FORMATS; row++) {
        size_t at = 0;
        named[count] = tl_cell_text(timers, row, "format");
        while (!tl_slice_equal(named[at], named[count]))
            at++;
        if (at == count)
            tl_buffer_printf(out, "%s%.*s", count++ ? ", " : " (", (int)named[at].length, named[at].data);
    }
    tl_buffer_repeat(out, ")", count > 0);
}

static void add_figure(tl_buffer *out, const char *before, double number, tl_role role, const char *after) {
    if (number > 0)
        tl_buffer_printf(out, "%s%s%s", before, tl_words_for(number, role).text, after);
}

static void describe(survey *s, const tl_table *timers, const tl_table *runs) {
    tl_buffer text = {0};
    tl_buffer_add_string(&text, survey_plural((double)tl_rows_of(timers), "timer").text);
    add_formats(&text, timers);
    if (tl_rows_of(runs) > 1) {
        tl_buffer_printf(&text, " of %zu runs, taken as runs of one model", runs->row_count);
    } else {
        double cores = tl_cell_number(runs, 0, "cores");
        add_figure(&text, " of a run that took ", tl_cell_number(runs, 0, "wall_s"), TL_ROLE_SECONDS, "");
        add_figure(&text, " on ", cores, TL_ROLE_AMOUNT, cores > 1 ? " cores" : " core");
        add_figure(&text, ", at ", tl_cell_number(runs, 0, "sypd"), TL_ROLE_AMOUNT, " simulated years a day");
        add_figure(&text, " and ", tl_cell_number(runs, 0, "core_hours_per_year"), TL_ROLE_AMOUNT,
                   " core-hours a year");
    }
    survey_tell(s, s->traces ? "logs" : "input", &text);
}

static tl_words seconds_words(const tl_table *timers, size_t row, const char *column) {
    return tl_words_for(tl_cell_number(timers, row, column), TL_ROLE_SECONDS);
}

static void find_job_faults(survey *s, const tl_table *timers) {
    size_t failed = 0;
    size_t first = 0;
    for (size_t row = tl_rows_of(timers); row-- > 0;)
        if (tl_cell(timers, row, "status").type &&
            !tl_slice_is(tl_cell_text(timers, row, "status"), "succeeded")) {
            failed++;
            first = row;
        }
    if (failed)
        survey_find(s, "failed job", (survey_dig){"timers", "--sort status"},
                    "%s did not succeed, such as %s (%s).", survey_plural((double)failed, "job").text,
                    tl_name_words(tl_cell(timers, first, "region")).text,
                    tl_name_words(tl_cell(timers, first, "status")).text);
    double queued = tl_column_sum(timers, "queue_s");
    double ran = 0;
    for (size_t row = 0; row < tl_rows_of(timers); row++)
        ran += tl_cell(timers, row, "queue_s").type ? fmax(tl_cell_number(timers, row, "max_s"), 0) : 0;
    if (ran > 0 && queued > ran)
        survey_find(s, "job queue", (survey_dig){"timers", "--sort queue_s"},
                    "Jobs wait longer than they run: %s in the queue, against %s.",
                    tl_words_for(queued, TL_ROLE_SECONDS).text, tl_words_for(ran, TL_ROLE_SECONDS).text);
}

/* A region's own time is known where the log has exclusive times or a tree. CIME's components do not nest. */
static double own_seconds(const tl_table *timers, size_t row) {
    if (tl_slice_is(tl_cell_text(timers, row, "scope"), "exclusive"))
        return tl_cell_number(timers, row, "mean_s");
    tl_slice region = tl_cell_text(timers, row, "region");
    bool is_component = tl_slice_is(tl_cell_text(timers, row, "format"), "cime") &&
                        !tl_slice_is(region, "TOT") && !tl_slice_has(region, "COMM");
    return tl_cell_number(timers, row, is_component ? "max_s" : "self_s");
}

static void find_hot_region(survey *s, const tl_table *timers, double wall_s) {
    size_t hottest = SIZE_MAX;
    size_t count = 0;
    double most = 0;
    for (size_t row = 0; row < tl_rows_of(timers); row++) {
        count += own_seconds(timers, row) >= 0;
        if (own_seconds(timers, row) > most)
            most = own_seconds(timers, hottest = row);
    }
    if (most <= wall_s && survey_stands_out(most, wall_s, HOT_SHARE, count))
        survey_find(s, "hot spot", (survey_dig){"timers"}, "%s takes %s of the run by itself: %s of %s.",
                    tl_name_words(tl_cell(timers, hottest, "region")).text, tl_share_words(most, wall_s).text,
                    tl_words_for(most, TL_ROLE_SECONDS).text, tl_words_for(wall_s, TL_ROLE_SECONDS).text);
}

static void find_imbalance(survey *s, const tl_table *timers, double wall_s) {
    size_t worst = SIZE_MAX;
    double most = IMBALANCE_SHARE * wall_s;
    for (size_t row = 0; row < tl_rows_of(timers); row++)
        if (tl_cell_number(timers, row, "imbalance_s") > most &&
            tl_cell_number(timers, row, "imbalance_percent") >= LEAST_IMBALANCE_PERCENT)
            most = tl_cell_number(timers, worst = row, "imbalance_s");
    if (worst == SIZE_MAX)
        return;
    tl_value rank = tl_cell(timers, worst, "max_rank");
    survey_find(s, "imbalance", (survey_dig){"timers", "--sort imbalance_s"},
                "%s is uneven: %s%s takes %s, against a mean of %s. The difference is %s of the run.",
                tl_name_words(tl_cell(timers, worst, "region")).text,
                rank.type ? "rank " : "the slowest rank", rank.type ? tl_name_words(rank).text : "",
                seconds_words(timers, worst, "max_s").text, seconds_words(timers, worst, "mean_s").text,
                tl_share_words(most, wall_s).text);
}

/* People get a table for each of a log's. The largest leads. */
static void show_timers(survey *s, survey_place lead) {
    const tl_answer *reply = survey_ask(s, (tl_question){&tl_timers,
                                                         {{"clock", s->is_for_people ? "wall" : NULL}},
                                                         .limit = s->rows,
                                                         .for_people = s->is_for_people});
    tl_table *largest = NULL;
    for (size_t i = 0; reply && i < reply->tables.count; i++) {
        tl_table *table = reply->tables.items[i];
        if (!strcmp(table->name, "timers") &&
            (!largest || table->row_count + table->omitted_rows > largest->row_count + largest->omitted_rows))
            largest = table;
    }
    if (largest)
        survey_show_table(s, largest, lead);
    for (size_t i = 0, shown = 1; reply && i < reply->tables.count && shown < REPORT_TABLES; i++) {
        tl_table *table = reply->tables.items[i];
        if (table != largest && !strcmp(table->name, "timers") && table->row_count > 1 && shown++)
            survey_show_table(s, table, lead == SURVEY_LEAD ? SURVEY_HEADLINE : lead);
    }
}

static void chart_regions(survey *s, size_t runs) {
    if (runs == 1) {
        const tl_answer *reply =
            survey_ask(s, (tl_question){&tl_tree, .limit = REPORT_REGIONS, .for_people = true});
        if (!s->traces && tl_column_sum(tl_reply_table(reply, "tree"), "self_ns") > 0)
            survey_show(s, reply, "tree", SURVEY_CHART);
    }
    tl_question question = {&tl_timers,
                            {{"compare", ""}},
                            .limit = runs > 1 ? COMPARED_REGIONS : 2 * COMPARED_REGIONS,
                            .for_people = true};
    tl_table *chart = NULL;
    if (runs <= MOST_COMPARED_RUNS)
        chart = survey_show(s, survey_ask(s, question), "comparison", SURVEY_CHART);
    if (!chart || runs > 1)
        return;
    size_t run = tl_column_of(chart, "run");
    chart->title = "The longest regions, by their slowest rank";
    chart->columns.items[run].show = TL_SHOW_NEVER;
}

/* One run may hold several sizes: in the rows of a CSV file, or in a component's reports. */
static bool may_have_sizes(const tl_table *timers, const tl_table *runs) {
    for (size_t row = 0; row < tl_rows_of(timers); row++)
        if (tl_slice_is(tl_cell_text(timers, row, "format"), "csv") ||
            tl_value_compare(tl_cell(timers, row, "cores"), tl_cell(timers, 0, "cores")))
            return true;
    return tl_rows_of(runs) > 1;
}

void survey_timers(survey *s) {
    const tl_answer *reply = s->timers;
    const tl_table *timers = tl_reply_table(reply, "timers");
    const tl_table *runs = tl_reply_table(reply, "runs");
    describe(s, timers, runs);
    find_job_faults(s, timers);
    bool is_scaling = may_have_sizes(timers, runs) && survey_scaling(s);
    double wall_s = tl_cell_number(runs, 0, "wall_s");
    wall_s = wall_s > 0 ? wall_s : tl_cell_number(timers, tl_row_of_most(timers, "max_s"), "max_s");
    if (tl_rows_of(runs) == 1 && !is_scaling) {
        find_hot_region(s, timers, wall_s);
        find_imbalance(s, timers, wall_s);
    }
    if (s->is_report && !is_scaling)
        chart_regions(s, tl_rows_of(runs));
    if (tl_rows_of(runs) > 1)
        survey_show(s, reply, "runs", is_scaling ? SURVEY_HEADLINE : SURVEY_LEAD);
    show_timers(s, !is_scaling ? SURVEY_LEAD : s->is_for_people ? SURVEY_DETAIL : SURVEY_PLAIN);
    if (tl_rows_of(runs) == 1)
        survey_show(s, reply, "runs", SURVEY_PLAIN);
    survey_offer(s, "timers", (survey_dig){"timers", tl_rows_of(runs) > 1 ? "--compare" : NULL});
}
