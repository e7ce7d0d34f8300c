/* For a report of two inputs, or one with a base: their diff. */
#include "analyses/diff/diff.h"
#include "analyses/overview/survey.h"

#define LEAST_CHANGE_PERCENT 5.0
#define LEAST_WEIGHT 0.01 /* of the largest total */

static bool answer_changes(const tl_analysis *self, tl_run *run, tl_answer *answer, tl_error *error) {
    const char *const *paths = self->details;
    return diff_answer(run, paths[DIFF_BASE], paths[DIFF_NEW], answer, error);
}

static void find_change(survey *s, const tl_table *diff, const char *verdict, const char *const *paths) {
    size_t row = tl_row_with(diff, "verdict", verdict);
    double percent = fabs(tl_cell_number(diff, row, "change_percent"));
    double largest = tl_cell_number(diff, tl_row_of_most(diff, "base_total_ns"), "base_total_ns");
    if (!(percent >= LEAST_CHANGE_PERCENT &&
          fabs(tl_cell_number(diff, row, "change_ns")) >= LEAST_WEIGHT * largest))
        return;
    double counts[] = {tl_cell_number(diff, row, "base_count"), tl_cell_number(diff, row, "new_count")};
    tl_buffer calls = {0};
    if (islessgreater(counts[DIFF_BASE], counts[DIFF_NEW]))
        tl_buffer_printf(&calls, ", and its calls from %s to %s", tl_count_words(counts[DIFF_BASE]).text,
                         tl_count_words(counts[DIFF_NEW]).text);
    bool has_base = paths[DIFF_BASE] != s->run->settings->paths.items[0];
    tl_words name = survey_option("diff", tl_slice_of(paths[DIFF_BASE]));
    survey_find(s, verdict,
                (survey_dig){!has_base      ? "diff"
                             : name.text[0] ? name.text
                                            : "diff BASE"},
                "%s is %s %s, beyond the noise: its total went from %s to %s%s.",
                tl_name_words(tl_cell(diff, row, "name")).text, tl_share_words(percent, 100).text, verdict,
                tl_time_words(tl_cell_number(diff, row, "base_ns")).text,
                tl_time_words(tl_cell_number(diff, row, "new_ns")).text, tl_take_words(&calls).text);
}

static bool has_common_names(const tl_table *diff) {
    for (size_t row = 0; row < tl_rows_of(diff); row++)
        if (tl_cell(diff, row, "change_percent").type &&
            !tl_slice_is(tl_cell_text(diff, row, "verdict"), "gone"))
            return true;
    return false;
}

/* Two ranks of one job are parts of a whole, and not a before and an after. */
static bool are_ranks(const survey *s) {
    const tl_run *run = s->run;
    tl_source *const *files = run->sources.list.items;
    return s->census && s->census->recordings == 1 && run->sources.list.count == DIFF_SIDES &&
           files[0]->facts.has_rank && files[1]->facts.has_rank &&
           files[0]->facts.rank != files[1]->facts.rank;
}

void survey_changes(survey *s) {
    const tl_settings *settings = s->run->settings;
    const char *base = tl_setting_text(settings, "base");
    const char *paths[DIFF_SIDES] = {base ? base : settings->paths.items[0],
                                     settings->paths.items[settings->paths.count - 1]};
    bool are_files = strcmp(paths[DIFF_BASE], "-") != 0 && strcmp(paths[DIFF_NEW], "-") != 0;
    if (base && (settings->paths.count > 1 || !are_files)) {
        s->failed = !tl_fail(s->error, TL_ERROR_USAGE,
                             "--base is held against one path, and neither can be standard input");
        return;
    }
    if (!base &&
        (settings->paths.count != DIFF_SIDES || !are_files || (s->traces && s->logs) || are_ranks(s)))
        return;
    tl_question question = {&(tl_analysis){.answer = answer_changes, .details = paths},
                            .limit = survey_enough_rows(s), .is_silent = !base};
    const tl_answer *reply = base ? tl_ask(s->subject, &question, s->error) : survey_ask(s, question);
    s->failed |= base && !reply;
    if (!base && !has_common_names(tl_reply_table(reply, "diff")))
        return;
    const tl_table *diff = survey_show(s, reply, "diff", SURVEY_CHART);
    find_change(s, diff, "slower", paths);
    find_change(s, diff, "faster", paths);
}
