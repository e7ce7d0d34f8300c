/* For a server's traces: what the slow requests of its busiest models wait for, and where the time of all
 * goes. */
#include "analyses/overview/survey.h"

enum { LEAST_REQUESTS = 10, TOLD_MODELS = 2 };

#define QUEUE_SHARE 0.5
#define STAGE_SHARE 0.5
#define TAIL_FACTOR 3.0

static bool is_same_model(const tl_table *a, size_t a_row, const tl_table *b, size_t b_row) {
    return !tl_value_compare(tl_cell(a, a_row, "model"), tl_cell(b, b_row, "model")) &&
           !tl_value_compare(tl_cell(a, a_row, "version"), tl_cell(b, b_row, "version"));
}

static bool is_stage(const tl_table *table, size_t row, const char *stage) {
    return tl_slice_is(tl_cell_text(table, row, "stage"), stage);
}

/* A model's requests from its p99 up, as far as the list of the slowest has them. */
typedef struct {
    double count, queued; /* all, and those that mostly queue */
    double total_ns, queue_ns;
    bool is_whole;
} tail;

static tail tail_of(const tl_table *stages, size_t row, const tl_table *slowest) {
    tail t = {0};
    double most = floor(tl_cell_number(stages, row, "count") / 100) + 1;
    for (size_t i = 0; i < tl_rows_of(slowest) && t.count < most; i++) {
        if (!is_same_model(slowest, i, stages, row))
            continue;
        double dur = tl_cell_number(slowest, i, "dur_ns");
        double queue = fmax(tl_cell_number(slowest, i, "queue_ns"), 0);
        t = (tail){t.count + 1, t.queued + (queue > QUEUE_SHARE * dur), t.total_ns + dur, t.queue_ns + queue};
    }
    t.is_whole = t.count == most;
    return t;
}

/* Of the model's own queue. It is NAN for an ensemble, which has none. */
static double queue_p99(const tl_table *stages, size_t request) {
    for (size_t row = 0; row < stages->row_count; row++)
        if (is_stage(stages, row, "queue") && is_same_model(stages, row, stages, request))
            return tl_cell_number(stages, row, "p99_ns");
    return NAN;
}

static void find_tail(survey *s, const tl_table *stages, size_t row, const tl_table *slowest) {
    double p99 = tl_cell_number(stages, row, "p99_ns");
    double p50 = tl_cell_number(stages, row, "p50_ns");
    tl_words model = tl_name_words(tl_cell(stages, row, "model"));
    tail t = tail_of(stages, row, slowest);
    if (tl_cell_number(stages, row, "count") < LEAST_REQUESTS)
        return;
    /* The list may hold only the very slowest, and then the queue's own p99 has a say. */
    double queue = queue_p99(stages, row);
    if (2 * t.queued > t.count && t.queue_ns > QUEUE_SHARE * t.total_ns &&
        (t.is_whole || !(queue <= QUEUE_SHARE * p99)))
        survey_find(s, "queueing", (survey_dig){"requests"},
                    "Queueing dominates the p99 of %s, which is %s: queues take %s of the time of its %s.",
                    model.text, tl_time_words(p99).text, tl_share_words(t.queue_ns, t.total_ns).text,
                    t.count > 1 ? survey_plural(t.count, "slowest request").text : "slowest request");
    else if (!t.is_whole && queue > QUEUE_SHARE * p99)
        survey_find(s, "queueing", (survey_dig){"requests"},
                    "Queueing dominates the p99 of %s, which is %s: that of its queue alone is %s.",
                    model.text, tl_time_words(p99).text, tl_time_words(queue).text);
    else if (p50 > 0 && p99 >= TAIL_FACTOR * p50)
        survey_find(s, "tail", (survey_dig){"requests"},
                    "Some requests to %s take far longer: p99 is %s, and the median %s.", model.text,
                    tl_time_words(p99).text, tl_time_words(p50).text);
}

static void find_stage(survey *s, const tl_table *stages, size_t row, const tl_table *breakdown) {
    size_t parts = 0;
    size_t largest = SIZE_MAX;
    for (size_t i = 0; i < tl_rows_of(breakdown); i++)
        if (is_same_model(breakdown, i, stages, row) &&
            (!parts++ ||
             tl_cell_number(breakdown, i, "percent") > tl_cell_number(breakdown, largest, "percent")))
            largest = i;
    double percent = tl_cell_number(breakdown, largest, "percent");
    if (parts < 2 || !(percent > 100 * STAGE_SHARE))
        return;
    tl_value step = tl_cell(breakdown, largest, "step");
    bool is_own = !step.type || !tl_value_compare(step, tl_cell(stages, row, "model"));
    bool is_span = is_stage(breakdown, largest, "self");
    tl_buffer part = {0};
    if (is_span)
        tl_buffer_add_string(&part, is_own ? "no inner span" : tl_name_words(step).text);
    else
        tl_buffer_printf(&part, "the %s stage%s%s", tl_name_words(tl_cell(breakdown, largest, "stage")).text,
                         is_own ? "" : " of ", is_own ? "" : tl_name_words(step).text);
    survey_find(s, "stage", (survey_dig){"requests"},
                "Requests to %s spend %s of their time in %s: %s of %s on average.",
                tl_name_words(tl_cell(stages, row, "model")).text, tl_share_words(percent, 100).text,
                tl_take_words(&part).text, tl_time_words(tl_cell_number(breakdown, largest, "mean_ns")).text,
                tl_time_words(tl_cell_number(stages, row, "mean_ns")).text);
}

/* The row of whole requests with the greatest total that is below `limit_ns`, or SIZE_MAX. */
static size_t next_model(const tl_table *stages, double limit_ns) {
    size_t best = SIZE_MAX;
    for (size_t row = 0; row < stages->row_count; row++) {
        double total = tl_cell_number(stages, row, "total_ns");
        if (is_stage(stages, row, "request") && total < limit_ns &&
            !(total <= tl_cell_number(stages, best, "total_ns")))
            best = row;
    }
    return best;
}

static void describe(survey *s, const tl_table *stages) {
    double requests = 0;
    double models = 0;
    for (size_t row = 0; row < stages->row_count; row++) {
        requests += is_stage(stages, row, "request") ? tl_cell_number(stages, row, "count") : 0;
        models += is_stage(stages, row, "request");
    }
    size_t busiest = next_model(stages, INFINITY);
    if (busiest == SIZE_MAX)
        return;
    tl_buffer text = {0};
    tl_buffer_printf(&text, "%s%s%s, with a median of %s and a p99 of %s", tl_count_words(requests).text,
                     models > 1 ? "; the most time goes to " : " to ",
                     tl_name_words(tl_cell(stages, busiest, "model")).text,
                     tl_time_words(tl_cell_number(stages, busiest, "p50_ns")).text,
                     tl_time_words(tl_cell_number(stages, busiest, "p99_ns")).text);
    survey_tell(s, "requests", &text);
}

void survey_requests(survey *s) {
    if (!survey_traces_by(s, "triton") && !survey_traces_by(s, "otlp"))
        return;
    const tl_answer *reply = survey_ask(s, (tl_question){&tl_requests, {{"slowest", "100"}}});
    const tl_table *stages = tl_reply_table(reply, "request_stages");
    if (!tl_rows_of(stages))
        return;
    bool has_breakdown = tl_rows_of(tl_reply_table(reply, "request_breakdown"));
    const tl_table *breakdown = survey_show(s, reply, "request_breakdown", SURVEY_LEAD);
    const tl_table *slowest = survey_show(s, reply, "request_slowest", SURVEY_HEADLINE);
    survey_show(s, reply, "request_stages",
                !has_breakdown     ? SURVEY_LEAD
                : s->is_for_people ? SURVEY_DETAIL
                                   : SURVEY_PLAIN);
    describe(s, stages);
    size_t row = next_model(stages, INFINITY);
    for (size_t told = 0; told < TOLD_MODELS && row != SIZE_MAX; told++) {
        find_tail(s, stages, row, slowest);
        find_stage(s, stages, row, breakdown);
        row = next_model(stages, tl_cell_number(stages, row, "total_ns"));
    }
    survey_offer(s, "requests", (survey_dig){"requests"});
    s->is_explained = true;
}
