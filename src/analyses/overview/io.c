/* For DFTracer's traces and a kernel's: I/O that holds the job up, and habits that make it slow. */
#include "analyses/overview/survey.h"
#include "base/keywords.h"

#include <inttypes.h>
#include <stdio.h>

enum { LEAST_CALLS = 100, SMALL_BYTES = 4096, LEAST_FILES = 5 };

#define EXPOSED_SHARE 0.1
#define SMALL_SHARE 0.5
#define LEAST_TIME_SHARE 0.01 /* of reads and writes together */
#define ONLY_IO_SHARE 0.9     /* of all spans' time */
#define KIND_SHARE 0.5
#define FILE_SHARE 0.5

static void find_exposure(survey *s, const tl_table *summary) {
    double span = tl_cell_number(summary, 0, "span_ns");
    double busy = tl_cell_number(summary, 0, "busy_ns");
    double exposed = tl_cell_number(summary, 0, "exposed_ns");
    if (exposed > 0 && exposed >= EXPOSED_SHARE * span)
        survey_find(
            s, "exposed I/O", (survey_dig){"io", "--processes --layers"},
            "For %s, %s of the run, I/O is under way and no process computes. Compute hides %s of the I/O.",
            tl_time_words(exposed).text, tl_share_words(exposed, span).text,
            tl_share_words(busy - exposed, busy).text);
}

/* Calls of unknown size count against the finding. */
static void find_small(survey *s, const tl_table *summary, const tl_table *sizes, bool writes) {
    const char *calls = writes ? "writes" : "reads";
    const char *bytes = writes ? "write_bytes" : "read_bytes";
    const char *time = writes ? "write_time_ns" : "read_time_ns";
    double all = tl_cell_number(summary, 0, calls);
    double small =
        tl_cell_number(sizes, 0, "high_bytes") == SMALL_BYTES ? tl_cell_number(sizes, 0, calls) : 0;
    if (all < LEAST_CALLS || !(small > SMALL_SHARE * all) ||
        tl_cell_number(summary, 0, time) < LEAST_TIME_SHARE * tl_cell_number(summary, 0, "time_ns"))
        return;
    survey_find(s, writes ? "small writes" : "small reads", (survey_dig){"io", "--sizes"},
                "Most %s are under 4 KiB: %s of %s. They move %s of the bytes, in %s of the time.", calls,
                tl_share_words(small, all).text, tl_count_words(all).text,
                tl_share_words(tl_cell_number(sizes, 0, bytes), tl_cell_number(summary, 0, bytes)).text,
                tl_share_words(tl_cell_number(sizes, 0, time), tl_cell_number(summary, 0, time)).text);
}

static void find_costly_kind(survey *s, const tl_table *kinds) {
    double all = tl_column_sum(kinds, "total_ns");
    double time = tl_cell_number(kinds, 0, "total_ns");
    bool is_sync = tl_slice_is(tl_cell_text(kinds, 0, "kind"), "sync");
    if ((is_sync || tl_slice_is(tl_cell_text(kinds, 0, "kind"), "metadata")) && time > KIND_SHARE * all &&
        tl_column_sum(kinds, "count") >= LEAST_CALLS)
        survey_find(s, is_sync ? "syncs" : "metadata", (survey_dig){"io", "--stats"},
                    "%s take %s of the time in I/O: %s in %s.",
                    is_sync ? "Syncs" : "Metadata calls, which move no data,", tl_share_words(time, all).text,
                    tl_time_words(time).text, survey_plural(tl_cell_number(kinds, 0, "count"), "call").text);
}

static void find_hot_file(survey *s, const tl_table *summary, const tl_table *files) {
    size_t row = tl_row_of_most(files, "time_ns");
    double time = tl_cell_number(files, row, "time_ns");
    double all = tl_cell_number(summary, 0, "time_ns");
    tl_value file = tl_cell(files, row, "file");
    if (file.type && tl_cell_number(summary, 0, "files") >= LEAST_FILES && time > FILE_SHARE * all)
        survey_find(s, "hot file", (survey_dig){"io", survey_where("--stats", "file", file, NULL).text},
                    "%s takes %s of the time in reads and writes: %s for %s.", tl_name_words(file).text,
                    tl_share_words(time, all).text, tl_time_words(time).text,
                    tl_words_for(tl_cell_number(files, row, "total_bytes"), TL_ROLE_BYTES).text);
}

static void describe(survey *s, const tl_table *summary) {
    static const char *const columns[][2] = {{"read_bytes", "read"}, {"write_bytes", "written"}};
    tl_buffer text = {0};
    tl_buffer_add_string(&text, survey_plural(tl_cell_number(summary, 0, "count"), "call").text);
    if (tl_cell_number(summary, 0, "files") > 0)
        tl_buffer_printf(&text, " on %s", survey_plural(tl_cell_number(summary, 0, "files"), "file").text);
    for (size_t i = 0; i < TL_COUNT(columns); i++)
        if (tl_cell_number(summary, 0, columns[i][0]) > 0)
            tl_buffer_printf(&text, ", %s %s",
                             tl_words_for(tl_cell_number(summary, 0, columns[i][0]), TL_ROLE_BYTES).text,
                             columns[i][1]);
    double busy = tl_cell_number(summary, 0, "busy_ns");
    if (busy > 0 && !s->has_kernel && s->census->recordings == 1)
        tl_buffer_printf(&text, "; under way for %s of the run",
                         tl_share_words(busy, tl_cell_number(summary, 0, "span_ns")).text);
    survey_tell(s, "I/O", &text);
}

static bool is_io(tl_slice category) {
    return tl_holds_word(category, "posix stdio");
}

void survey_io(survey *s) {
    static const char *const details[] = {"io_calls", "io_processes", "io_folders", "io_disks",
                                          "io_net",   "io_layers",    "io_sizes"};
    if (!s->has_kernel && !survey_has_category(s, is_io))
        return;
    const char *in_report = s->is_report ? "" : NULL;
    char interval[32];
    snprintf(interval, sizeof interval, "%" PRIu64 "us", (survey_bin_ns(s) + 999) / 1000);
    tl_question question = {&tl_io,
                            {{"summary", ""},
                             {"usage", s->has_kernel ? in_report : ""},
                             {"sizes", ""},
                             {"stats", in_report},
                             {"folders", in_report},
                             {"processes", in_report},
                             {"interval", s->is_report && s->census->recordings == 1 ? interval : NULL},
                             {"layers", s->has_kernel ? NULL : in_report}},
                            .limit = survey_enough_rows(s)};
    const tl_answer *reply = survey_ask(s, question);
    const tl_table *summary = tl_reply_table(reply, "io_summary");
    const tl_table *sizes = tl_reply_table(reply, "io_sizes");
    if (!(tl_cell_number(summary, 0, "count") > 0))
        return;
    describe(s, summary);
    if (tl_cell_number(summary, 0, "total_bytes") > 0)
        survey_show(s, reply, "io_timeline", SURVEY_CHART);
    survey_show(s, reply, "io_summary", SURVEY_PLAIN);
    const tl_table *kinds = survey_show(s, reply, "io_kinds", s->has_kernel ? SURVEY_DETAIL : SURVEY_LEAD);
    bool is_only_io = !s->has_kernel && tl_cell_number(summary, 0, "total_bytes") > 0 &&
                      tl_column_sum(kinds, "total_ns") >= ONLY_IO_SHARE * tl_column_sum(s->top, "total_ns");
    const tl_table *files = survey_show(s, reply, "io_files", is_only_io ? SURVEY_HEADLINE : SURVEY_DETAIL);
    s->is_explained |= is_only_io;
    for (size_t i = 0; i < TL_COUNT(details); i++)
        survey_show(s, reply, details[i], SURVEY_DETAIL);
    /* A kernel's calls include those that wait on pipes and sockets, so their times say little about storage.
     */
    if (!s->has_kernel) {
        find_exposure(s, summary);
        find_costly_kind(s, kinds);
        find_hot_file(s, summary, files);
    }
    find_small(s, summary, sizes, false);
    find_small(s, summary, sizes, true);
    survey_offer(s, "I/O", (survey_dig){"io"});
}
