/* For a profile with GPU work: a straggler, idling, communication that nothing hides, and heavy kernels. */
#include "analyses/gpu/report.h"
#include "analyses/overview/survey.h"

#define LEAST_LAG_PERCENT 5.0
#define IDLE_PERCENT 20.0
#define HOST_SHARE 0.5
#define EXPOSED_SHARE 0.15
#define COPY_SHARE 0.25
#define HOT_SHARE 0.25
#define BRIEF_SHARE 0.5

enum { LEAST_LAUNCHES = 100, MOST_STEPS = 2000 };

static bool is_same_profile(const tl_table *a, size_t a_row, const tl_table *b, size_t b_row) {
    return !tl_value_compare(tl_cell(a, a_row, "file"), tl_cell(b, b_row, "file"));
}

/* Which GPU a sentence is about, where there are several. */
static tl_words gpu_words(const tl_table *ranks, size_t row) {
    tl_buffer text = {0};
    tl_value rank = tl_cell(ranks, row, "rank");
    size_t alike = 0;
    for (size_t i = 0; i < ranks->row_count; i++)
        alike += !tl_value_compare(rank, tl_cell(ranks, i, "rank"));
    if (ranks->row_count > 1)
        tl_buffer_printf(&text, " %s %s", rank.type && alike == 1 ? "of rank" : "in",
                         tl_name_words(rank.type && alike == 1 ? rank : tl_cell(ranks, row, "file")).text);
    return tl_take_words(&text);
}

/* One rank must be last, by a margin, in most steps. Profiles that are not ranks of one job have no
 * straggler. */
static void find_straggler(survey *s, const tl_table *steps, const tl_table *ranks) {
    size_t count = TL_MIN(tl_rows_of(steps), MOST_STEPS);
    for (size_t i = 0; i < ranks->row_count; i++)
        if (s->census->recordings > 1 || !tl_cell(ranks, i, "rank").type ||
            (i && !tl_value_compare(tl_cell(ranks, i, "rank"), tl_cell(ranks, i - 1, "rank"))))
            return;
    size_t leader = 0;
    for (size_t row = 0, lead = 0; row < count; row++) { /* Boyer and Moore's vote */
        leader = lead ? leader : row;
        lead = is_same_profile(steps, row, steps, leader) ? lead + 1 : lead - 1;
    }
    size_t late = 0;
    double lag_ns = 0;
    double step_ns = 0;
    for (size_t row = 0; row < count; row++)
        if (is_same_profile(steps, row, steps, leader) &&
            tl_cell_number(steps, row, "lag_percent") >= LEAST_LAG_PERCENT) {
            late++;
            lag_ns += tl_cell_number(steps, row, "lag_ns");
            step_ns += tl_cell_number(steps, row, "median_step_ns");
        }
    if (2 * late <= count)
        return;
    survey_find(s, "straggler", (survey_dig){"gpu", "--steps"},
                "Rank %s is the straggler in %zu of %s: %s %s longer, in a step of %s.",
                tl_name_words(tl_cell(steps, leader, "rank")).text, late,
                survey_plural((double)count, "step").text,
                tl_slice_has(tl_cell_text(steps, leader, "basis"), "communication")
                    ? "the others wait in communication"
                    : "it takes",
                tl_time_words(lag_ns / (double)late).text, tl_time_words(step_ns / (double)late).text);
}

/* Side streams idle by design, so the cause is read from the busiest. */
static void find_idling(survey *s, const tl_table *ranks, const tl_table *streams) {
    size_t row = tl_row_of_most(ranks, "idle_percent");
    double percent = tl_cell_number(ranks, row, "idle_percent");
    if (!(percent >= IDLE_PERCENT))
        return;
    size_t main = SIZE_MAX;
    for (size_t i = 0; i < tl_rows_of(streams); i++)
        if (is_same_profile(streams, i, ranks, row) &&
            !(tl_cell_number(streams, i, "count") <= tl_cell_number(streams, main, "count")))
            main = i;
    double host_ns = tl_cell_number(streams, main, "host_wait_ns");
    double idle_ns = tl_cell_number(streams, main, "idle_ns");
    survey_dig dig = {"gpu", "--streams"};
    tl_words span = tl_time_words(tl_cell_number(ranks, row, "span_ns"));
    if (host_ns > HOST_SHARE * idle_ns && host_ns > HOST_SHARE * tl_cell_number(ranks, row, "idle_ns"))
        survey_find(
            s, "host wait", dig,
            "The GPU%s idles for %s of %s, waiting for the host: in %s of its busiest stream's idle time, the next work had not been launched.",
            gpu_words(ranks, row).text, tl_share_words(percent, 100).text, span.text,
            tl_share_words(host_ns, idle_ns).text);
    else
        survey_find(s, "gpu idle", dig, "The GPU%s idles for %s of %s. %s", gpu_words(ranks, row).text,
                    tl_share_words(percent, 100).text, span.text,
                    tl_cell_number(streams, main, "unknown_wait_ns") < HOST_SHARE * idle_ns - host_ns
                        ? "Mostly its next work had been launched, and waited for something else."
                        : "The profile shows no single cause.");
}

static void find_transfers(survey *s, const tl_table *ranks) {
    size_t row = tl_row_of_most(ranks, "exposed_communication_ns");
    double exposed = tl_cell_number(ranks, row, "exposed_communication_ns");
    double span = tl_cell_number(ranks, row, "span_ns");
    if (exposed > 0 && exposed >= EXPOSED_SHARE * span)
        survey_find(
            s, "communication", (survey_dig){"gpu", "--ranks"},
            "The GPU%s communicates with no compute beside it for %s, %s of its time. Compute hides %s of the communication.",
            gpu_words(ranks, row).text, tl_time_words(exposed).text, tl_share_words(exposed, span).text,
            tl_share_words(tl_cell_number(ranks, row, "overlap_ns"),
                           tl_cell_number(ranks, row, "communication_ns"))
                .text);
    row = tl_row_of_most(ranks, "memory_ns");
    double copying = tl_cell_number(ranks, row, "memory_ns");
    double busy = tl_cell_number(ranks, row, "span_ns") - tl_cell_number(ranks, row, "idle_ns");
    if (copying > 0 && copying >= COPY_SHARE * busy)
        survey_find(s, "copies", (survey_dig){"gpu", "--kernels"},
                    "The GPU%s copies or sets memory in %s of its busy time: %s.", gpu_words(ranks, row).text,
                    tl_share_words(copying, busy).text, tl_time_words(copying).text);
}

static void find_hot_kernel(survey *s, const tl_table *ranks, const tl_table *kernels) {
    size_t row = tl_row_with(kernels, "kind", "compute");
    size_t rank = 0;
    while (rank < ranks->row_count && !is_same_profile(kernels, row, ranks, rank))
        rank++;
    size_t others = 0;
    for (size_t i = 0; i < tl_rows_of(kernels); i++)
        others += is_same_profile(kernels, i, kernels, row);
    double total = tl_cell_number(kernels, row, "total_ns");
    double busy = tl_cell_number(ranks, rank, "span_ns") - tl_cell_number(ranks, rank, "idle_ns");
    tl_value launcher = tl_cell(kernels, row, "operator");
    if (total <= busy && survey_stands_out(total, busy, HOT_SHARE, others))
        survey_find(s, "hot kernel", (survey_dig){"gpu", "--kernels"},
                    "%s%s%s takes %s of the busy time of the GPU%s: %s in %s.",
                    tl_name_words(tl_cell(kernels, row, "name")).text, launcher.type ? ", from " : "",
                    launcher.type ? tl_name_words(launcher).text : "", tl_share_words(total, busy).text,
                    gpu_words(ranks, rank).text, tl_time_words(total).text,
                    survey_plural(tl_cell_number(kernels, row, "count"), "call").text);
}

static void find_brief_kernels(survey *s, const tl_table *launches) {
    double count = tl_column_sum(launches, "count");
    double brief = tl_column_sum(launches, "brief_kernels");
    if (count >= LEAST_LAUNCHES && brief > BRIEF_SHARE * count && !launches->omitted_rows)
        survey_find(s, "brief kernels", (survey_dig){"gpu", "--launches"},
                    "%s of %s launches take the host longer than their work takes the GPU.",
                    tl_share_words(brief, count).text, tl_count_words(count).text);
}

static bool is_device_work(tl_slice category) {
    return (unsigned)gpu_role_of(category, TL_LITERAL(""), "?") < GPU_KINDS;
}

void survey_gpu(survey *s) {
    if (!survey_has_category(s, is_device_work))
        return;
    const tl_answer *reply = survey_ask(s, (tl_question){&tl_gpu});
    const tl_table *ranks = survey_show(s, reply, "gpu_ranks", SURVEY_LEAD);
    if (!ranks)
        return;
    const tl_table *kernels = survey_show(s, reply, "gpu_kernels", SURVEY_HEADLINE);
    survey_show(s, reply, "gpu_operators", SURVEY_DETAIL);
    const tl_table *streams = survey_show(s, reply, "gpu_streams", SURVEY_DETAIL);
    const tl_table *launches = survey_show(s, reply, "gpu_launches", SURVEY_DETAIL);
    survey_show(s, reply, "gpu_steps", SURVEY_DETAIL);
    find_straggler(s, survey_show(s, reply, "gpu_stragglers", SURVEY_DETAIL), ranks);
    find_idling(s, ranks, streams);
    find_transfers(s, ranks);
    find_hot_kernel(s, ranks, kernels);
    find_brief_kernels(s, launches);
    survey_offer(s, "GPU", (survey_dig){"gpu"});
    s->is_explained = s->has_straggler = true;
}
