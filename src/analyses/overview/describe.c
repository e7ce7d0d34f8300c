/* What the input is, and how healthy. */
#include "analyses/overview/survey.h"
#include "base/abridge.h"
#include "query/outcome.h"

#include <time.h>

enum { TITLE_PATH = 100 };

#define LEAST_LOST_SHARE 0.01

static const struct {
    const char *tracer, *words;
} tracer_words[] = {
    {"dftracer", "DFTracer trace"},
    {"pytorch", "PyTorch profile"},
    {"chrome", "Chrome JSON trace"},
    {"clang", "clang time trace"},
    {"viztracer", "VizTracer trace"},
    {"lttng-modules", "LTTng kernel trace"},
    {"lttng-ust", "LTTng user-space trace"},
    {"perf", "perf trace"},
    {"ctf", "CTF trace"},
    {"hatchet", "Hatchet profile"},
    {"triton", "Triton server trace"},
    {"otlp", "OpenTelemetry trace"},
};

size_t survey_traces_by(const survey *s, const char *tracer) {
    for (size_t i = 0; i < SURVEY_TRACERS && s->tracers[i].name; i++)
        if (!strcmp(s->tracers[i].name, tracer))
            return s->tracers[i].count;
    return 0;
}

bool survey_has_only_profiles(const survey *s) {
    return survey_traces_by(s, "hatchet") && !s->tracers[1].count;
}

static void add_tracer(tl_buffer *out, survey_tracer found) {
    for (size_t i = 0; i < TL_COUNT(tracer_words); i++)
        if (!strcmp(found.name, tracer_words[i].tracer)) {
            tl_buffer_add_string(out, survey_plural((double)found.count, tracer_words[i].words).text);
            return;
        }
    tl_buffer_printf(out, "%s by %s", survey_plural((double)found.count, "trace").text,
                     tl_name_words(tl_text(tl_slice_of(found.name))).text);
}

static void describe_files(survey *s) {
    survey_tracer *tracers = s->tracers;
    uint64_t bytes = 0;
    tl_source_walk walk = {0};
    for (const tl_source *source; (source = tl_next_source(tl_inquiry_run(s->traces), &walk));) {
        const char *tracer = source->reading.is_trace ? source->reading.tracer : NULL;
        bytes += (tracer || source->reading.is_archive) && !(uint32_t)source->order ? source->size : 0;
        size_t at = 0;
        while (tracer && at < SURVEY_TRACERS && tracers[at].name && strcmp(tracers[at].name, tracer) != 0)
            at++;
        if (tracer && !tracers[at].count++)
            tracers[at].name = tl_arena_copy(&s->about->text, tl_slice_of(tracer)).data;
    }
    tl_buffer text = {0};
    for (size_t i = 0; i < SURVEY_TRACERS && tracers[i].name; i++) {
        tl_buffer_repeat(&text, ", ", i > 0);
        add_tracer(&text, tracers[i]);
    }
    if (tracers[SURVEY_TRACERS].count)
        tl_buffer_printf(&text, " and %zu more", tracers[SURVEY_TRACERS].count);
    if (bytes)
        tl_buffer_printf(&text, ", %s", tl_words_for((double)bytes, TL_ROLE_BYTES).text);
    if (tl_cell(s->stats, 0, "host").type)
        tl_buffer_printf(&text, ", from %s", tl_name_words(tl_cell(s->stats, 0, "host")).text);
    survey_tell(s, "input", &text);
}

static void add_time(const survey *s, tl_buffer *out) {
    tl_value begin = tl_cell(s->stats, 0, "begin_ns");
    tl_words span = tl_time_words((double)s->census->span_ns);
    if (s->census->recordings > 1)
        tl_buffer_printf(out, ", in %zu recordings far apart in time, of up to %s", s->census->recordings,
                         span.text);
    if (s->census->recordings != 1)
        return;
    tl_buffer_printf(out, ", over %s", span.text);
    if (begin.type != TL_INT || begin.i < TL_YEAR_2000_NS)
        return;
    char date[64];
    struct tm fields;
    time_t second = begin.i / 1000000000;
    strftime(date, sizeof date, " from %F %T %Z", (s->run->gmt ? gmtime_r : localtime_r)(&second, &fields));
    tl_buffer_add_string(out, date);
}

static void describe_events(survey *s) {
    double events = tl_cell_number(s->stats, 0, "total_events");
    double threads = tl_cell_number(s->stats, 0, "num_pid_tids");
    tl_buffer text = {0};
    tl_buffer_add_string(&text, events > 0 ? tl_count_words(events).text : "none");
    if (events > 0)
        tl_buffer_printf(&text, " with %s",
                         survey_plural(tl_cell_number(s->stats, 0, "num_unique_names"), "name").text);
    if (threads > 0)
        tl_buffer_printf(&text, " on %s", survey_plural(threads, "thread").text);
    add_time(s, &text);
    survey_tell(s, survey_has_only_profiles(s) ? "regions" : "events", &text);
}

static void find_loss(survey *s) {
    double kept = 0;
    tl_source_walk walk = {0};
    for (const tl_source *source; (source = tl_next_source(tl_inquiry_run(s->traces), &walk));)
        kept += (double)source->reading.events;
    double dropped = tl_cell_number(s->stats, 0, "discarded_events");
    double packets = tl_cell_number(s->stats, 0, "lost_packets");
    double broken = tl_cell_number(s->stats, 0, "skipped_records");
    survey_dig dig = {"stats", "--per-file"};
    if (dropped > 0 && dropped >= LEAST_LOST_SHARE * (kept + dropped))
        survey_find(s, "loss", dig,
                    "The tracer dropped %s beside the %s that it kept, so counts and totals are too low.",
                    survey_plural(dropped, "event").text, tl_count_words(kept).text);
    else if (packets > 0)
        survey_find(s, "loss", dig, "The tracer lost %s of events, so counts and totals are too low.",
                    survey_plural(packets, "whole packet").text);
    else if (broken > 0 && broken >= LEAST_LOST_SHARE * (kept + broken))
        survey_find(s, "loss", dig,
                    "%s could not be read, beside %s that could, so counts and totals are too low.",
                    survey_plural(broken, "record").text, survey_plural(kept, "event").text);
}

void survey_describe_traces(survey *s) {
    describe_files(s);
    describe_events(s);
    find_loss(s);
}

static size_t count_files(survey *s, tl_notice_kind kind) {
    tl_map paths = tl_map_make(1, 0);
    const tl_notices *notices = &s->run->notices;
    for (size_t i = 0; i < notices->list.count; i++) {
        const tl_notice *notice = &notices->list.items[i];
        if (tl_notice_kind_of(notice) == kind && (notice->path || kind <= TL_NOTICE_UNREADABLE))
            survey_has_memory(s, tl_map_put(&paths, &(uint64_t){tl_hash_slice(
                                                        tl_slice_of(notice->path ? notice->path : ""))}));
    }
    size_t count = paths.count;
    tl_map_free(&paths);
    return count;
}

static void add_clause(tl_buffer *out, double count, const char *noun, const char *state) {
    if (count > 0)
        tl_buffer_printf(out, "%s%s %s", out->length ? "; " : "", survey_plural(count, noun).text, state);
}

static void describe_health(survey *s) {
    static const char *const states[] = {
        [TL_NOTICE_TRUNCATED] = "cut short",         [TL_NOTICE_DAMAGED] = "damaged",
        [TL_NOTICE_REPAIRED] = "with repaired text", [TL_NOTICE_LOST] = "with losses",
        [TL_NOTICE_UNREADABLE] = "unreadable",       [TL_NOTICE_SKIPPED] = "passed over, in whole or in part",
        [TL_NOTICE_EMPTY] = "without events",        [TL_NOTICE_UNFINISHED] = "with unfinished spans"};
    tl_buffer text = {0};
    for (tl_notice_kind kind = 0; kind < TL_COUNT(states); kind++) {
        if (kind == TL_NOTICE_SKIPPED) {
            add_clause(&text, tl_cell_number(s->stats, 0, "skipped_records"), "record", "skipped");
            add_clause(&text, tl_cell_number(s->stats, 0, "discarded_events"), "event",
                       "dropped by the tracer");
            add_clause(&text, tl_cell_number(s->stats, 0, "lost_packets"), "packet", "lost");
            tl_buffer_repeat(&text, "no damage or loss found", !text.length);
        }
        /* Every kernel trace begins and ends in the middle of some calls. */
        if (kind != TL_NOTICE_UNFINISHED || !s->has_kernel)
            add_clause(&text, (double)count_files(s, kind), "file", states[kind]);
    }
    survey_tell(s, "health", &text);
}

void survey_conclude(survey *s) {
    tl_buffer text = {0};
    describe_health(s);
    if (!s->findings->row_count && s->is_for_people) {
        tl_buffer_add_string(&text, "nothing stands out");
        survey_tell(s, "findings", &text);
    }
    tl_buffer_add_string(&text, s->is_report ? "Report of " : "Overview of ");
    tl_add_abridged(&text, tl_slice_of(s->run->settings->paths.items[0]), TITLE_PATH);
    if (s->run->settings->paths.count > 1)
        tl_buffer_printf(&text, " and %zu more", s->run->settings->paths.count - 1);
    s->about->title = tl_table_keep(s->about, TL_TEXT, &text).text;
    tl_buffer_free(&text);
    s->subject = NULL;
    if (!s->is_report)
        survey_offer(s, "charts",
                     (survey_dig){"report", tl_setting_text(s->run->settings, "weak")
                                                ? "--weak -o report.html"
                                                : "-o report.html"});
}
