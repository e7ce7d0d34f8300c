/* One process of a job that spends far longer in some region than all the others. */
#include "analyses/overview/survey.h"
#include "base/keywords.h"
#include "model/events.h"

#include <stdlib.h>

enum { LEAST_PROCESSES = 3 };

#define ABOVE_MEDIAN 1.3
#define ABOVE_SECOND 1.2
#define LEAST_LAG_SHARE 0.05 /* of the trace's span */

typedef struct {
    const uint64_t *key;
    double total_ns, calls;
} runner;

typedef struct {
    runner slowest, median;
    size_t count;
    size_t row; /* of its name in `top` */
} race;

static int slowest_first(const void *left, const void *right) {
    const runner *a = left;
    const runner *b = right;
    return a->total_ns != b->total_ns ? TL_ORDER(b->total_ns, a->total_ns) : TL_ORDER(b->calls, a->calls);
}

/* `runners` is working space. The count is 0 unless one stands alone. */
static race run_race(const survey *s, size_t row, runner *runners) {
    const tl_map *processes = &s->census->processes;
    tl_string_id name = survey_id_of(s, tl_cell(s->top, row, "name"));
    size_t count = 0;
    for (size_t i = 0; i < processes->count; i++) {
        const survey_sum *sum = tl_map_value(processes, i);
        if (tl_map_key(processes, i)[SURVEY_NAME] == name)
            runners[count++] = (runner){tl_map_key(processes, i), (double)sum->total_ns, (double)sum->count};
    }
    qsort(runners, count, sizeof *runners, slowest_first);
    bool stands_alone = count >= LEAST_PROCESSES &&
                        runners[0].total_ns >= ABOVE_SECOND * runners[1].total_ns &&
                        runners[0].total_ns >= ABOVE_MEDIAN * runners[count / 2].total_ns;
    return stands_alone ? (race){runners[0], runners[count / 2], count, row} : (race){0};
}

static double lag_of(const race *r) {
    return r->slowest.total_ns - r->median.total_ns;
}

/* The process that is longest in these is the one that waits, and not the one that is waited for. */
static bool waits(tl_slice name) {
    return tl_holds_word(name,
                         "wait barrier allreduce all_reduce allgather all_gather alltoall bcast broadcast "
                         "recv nccl synchronize sleep idle poll");
}

static void tell(survey *s, const race *r) {
    const tl_pool *pool = tl_inquiry_run(s->traces)->pool;
    const uint64_t *key = r->slowest.key;
    bool has_rank = (int64_t)key[SURVEY_RANK] != TL_NONE;
    tl_value name = tl_cell(s->top, r->row, "name");
    tl_buffer who = {0};
    tl_buffer_printf(
        &who, "%s %s", has_rank ? "Rank" : "Process",
        tl_name_words(tl_track_value(pool, (int64_t)key[has_rank ? SURVEY_RANK : SURVEY_PID])).text);
    if (key[SURVEY_HOST])
        tl_buffer_printf(&who, " on %s", tl_name_words(tl_pooled(pool, (tl_string_id)key[SURVEY_HOST])).text);
    survey_find(
        s, "straggler",
        (survey_dig){"top", survey_where(has_rank ? "--by rank" : "--by host,pid", "name", name, NULL).text},
        "%s is the straggler in %s: it takes %s in %s, and the median of the %zu others %s in %s.",
        tl_buffer_string(&who), tl_name_words(name).text, tl_time_words(r->slowest.total_ns).text,
        survey_plural(r->slowest.calls, "call").text, r->count - 1, tl_time_words(r->median.total_ns).text,
        tl_count_words(r->median.calls).text);
    tl_buffer_free(&who);
}

void survey_straggler(survey *s) {
    if (s->has_straggler || s->census->recordings > 1 || !survey_count_processes(s))
        return;
    runner *runners = calloc(s->census->processes.count + 1, sizeof *runners);
    race worst = {0};
    /* A region's lag shows in those around it too. Of like lags, that of the later and so inner name says
     * more. */
    for (size_t row = 0;
         survey_has_memory(s, runners) && row < TL_MIN(tl_rows_of(s->top), SURVEY_COMPARED_NAMES); row++) {
        race found = run_race(s, row, runners);
        if (found.count && !waits(tl_cell_text(s->top, row, "name")) &&
            lag_of(&found) >= 0.9 * lag_of(&worst) &&
            lag_of(&found) >= LEAST_LAG_SHARE * (double)s->census->span_ns)
            worst = found;
    }
    if (worst.count)
        tell(s, &worst);
    free(runners);
}
