/* What a diff tells beside its table: the verdict of "fail-above", and what that leaves out. */
#include "analyses/diff/diff.h"
#include "model/words.h"

enum { NAMED_FAILURES = 3 };

static tl_words value_words(const diff_plan *plan, double value) {
    return tl_words_for(value, plan->metric == DIFF_COUNT ? TL_ROLE_AMOUNT : TL_ROLE_NS);
}

static void describe_failure(const diff_plan *plan, const diff_pair *pair, tl_buffer *out) {
    double base = pair->values[DIFF_BASE];
    double next = pair->values[DIFF_NEW];
    tl_buffer_printf(out, "\n  %s: ", tl_name_words(tl_text(diff_either(pair)->name)).text);
    if (pair->verdict == DIFF_ADDED)
        tl_buffer_printf(out, "new, with %s", value_words(plan, next).text);
    else
        tl_buffer_printf(out, "%s to %s", value_words(plan, base).text, value_words(plan, next).text);
    if (base > 0)
        tl_buffer_printf(out, " (+%s)", tl_share_words(next - base, base).text);
}

static void count_notice(tl_run *run, tl_notice_kind kind, uint64_t count, const char *message) {
    tl_notices_add(&run->notices, kind, NULL, TL_NO_OFFSET, count, message);
}

/* A gate with nothing to compare must not pass. */
void diff_conclude(const diff_plan *plan, const diff_pairs *pairs, tl_run *run, tl_error *verdict) {
    size_t compared = 0;
    size_t failures = 0;
    tl_buffer named = {0};
    for (const diff_pair *pair = pairs->items; pairs->count && pair < pairs->items + pairs->count; pair++) {
        bool is_gated = plan->gate && !pair->is_small;
        compared += pair->verdict >= DIFF_SAME && pair->verdict <= DIFF_FELL;
        if (diff_fails(pair) && failures++ < NAMED_FAILURES)
            describe_failure(plan, pair, &named);
        count_notice(run, TL_NOTICE_SKIPPED, pair->crosses && pair->is_small,
                     "a row exceeds --fail-above but is too small to count; --ignore-below 0 counts it");
        count_notice(run, TL_NOTICE_SKIPPED, is_gated && pair->crosses && pair->verdict == DIFF_NOISE,
                     "a row exceeds --fail-above but is within the noise; --confidence 0 counts it");
        count_notice(run, TL_NOTICE_UNKNOWN, is_gated && pair->verdict == DIFF_GONE,
                     "a name of the base is gone, and so was not checked");
        count_notice(run, TL_NOTICE_UNKNOWN, pair->verdict == DIFF_UNKNOWN && pair->size > 0,
                     "a side does not give this metric for a name, which so is not compared");
    }
    if (failures)
        tl_error_set(verdict, TL_ERROR_THRESHOLD, "%s rose by more than %s in %zu of %zu rows%s",
                     plan->metric_name, plan->gate, failures, pairs->count, tl_buffer_string(&named));
    else if (!compared && plan->gate)
        tl_error_set(verdict, TL_ERROR_FAILED,
                     "--fail-above has nothing to check: no name has a %s on both sides", plan->metric_name);
    count_notice(run, TL_NOTICE_EMPTY, !compared && !plan->gate, "no name has this metric on both sides");
    tl_buffer_free(&named);
}
