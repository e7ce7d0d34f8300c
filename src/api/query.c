#include "analyses/analysis.h"
#include "base/text.h"
#include "query/outcome.h"

#include <stdlib.h>

struct tl_query {
    const tl_analysis *analysis;
    tl_settings settings;
};

struct tl_result {
    tl_run run;
    tl_answer answer;
    size_t next_table;
    tl_notices notices;
};

static const tl_option common_options[] = {
    {"where", "EXPR", "only events for which EXPR holds: dur > 2ms && name =* \"p*\""},
    {"begin", "T", "only events that start at T or later"},
    {"end", "T", "only events that start at T or earlier"},
    {"timerange", "'[T,T]'", "--begin and --end in one; it overrides them"},
    {"gmt", NULL, "read and show times in UTC"},
    {"refresh", "D", "the tables again for each window of length D"},
    {"limit", "N", "at most N rows in a table; 0 for all"},
    {"sort", "COLUMN", "order rows by a column; add :asc or :desc to choose the direction"},
    {"strict", NULL, "fail on any damage or loss"},
    {"jobs", "N", "threads (default: one for each processor)"},
    {"memory", "SIZE", "sort in a temporary file beyond this (default: 1GiB)"},
    {"intersect", NULL, "in each CTF trace, only the time that all its streams cover"},
    {"no-intersect", NULL, "all the time that any stream covers (the default)"},
    {"index-dir", "DIR", "where an index would lie; tracelode makes none, so it changes nothing"},
    {0},
};

const char *tl_version(void) {
    return TL_VERSION;
}

const tl_option *tl_common_options(void) {
    return common_options;
}

tl_query *tl_query_new(const char *command, tl_error *error) {
    const tl_analysis *analysis = tl_analysis_find(command, error);
    tl_query *query = analysis ? calloc(1, sizeof *query) : NULL;
    if (query)
        query->analysis = analysis;
    else if (analysis)
        tl_out_of_memory(error);
    return query;
}

void tl_query_free(tl_query *query) {
    if (!query)
        return;
    for (size_t i = 0; i < query->settings.paths.count; i++)
        free(query->settings.paths.items[i]);
    for (size_t i = 0; i < query->settings.options.count; i++)
        free(query->settings.options.items[i].value);
    free(query->settings.paths.items);
    free(query->settings.options.items);
    free(query);
}

bool tl_query_add_path(tl_query *query, const char *path, tl_error *error) {
    char *copy = strdup(path);
    if (copy && tl_array_push(&query->settings.paths, copy))
        return true;
    free(copy);
    return tl_out_of_memory(error);
}

static const tl_option *find_option(const tl_option *options, tl_speller *speller) {
    for (; options->name; options++) {
        if (tl_slice_is(speller->word, options->name))
            return options;
        tl_speller_offer(speller, options->name);
    }
    return NULL;
}

bool tl_query_set(tl_query *query, const char *option, const char *value, tl_error *error) {
    const tl_command *command = &query->analysis->command;
    tl_speller speller = {.word = tl_slice_of(option)};
    const tl_option *known = find_option(command->options, &speller);
    if (!known)
        known = find_option(common_options, &speller);
    if (!known)
        return tl_fail(error, TL_ERROR_USAGE, "%s has no option --%s%s", command->name, option,
                       tl_speller_hint(&speller, "--"));
    if (!known->value != !value)
        return tl_fail(error, TL_ERROR_USAGE, value ? "--%s takes no value" : "--%s needs a value", option);
    char *copy = strdup(value ? value : "");
    if (copy && tl_array_push(&query->settings.options, (tl_setting){known->name, copy}))
        return true;
    free(copy);
    return tl_out_of_memory(error);
}

void tl_query_on_progress(tl_query *query, tl_progress_fn progress, void *context) {
    query->settings.progress = progress;
    query->settings.progress_context = context;
}

tl_result *tl_query_run(const tl_query *query, tl_error *error) {
    tl_error unwanted;
    error = error ? error : &unwanted;
    tl_result *result = calloc(1, sizeof *result);
    if (!result) {
        tl_out_of_memory(error);
        return NULL;
    }
    if (tl_run_start(&result->run, &query->settings, error) &&
        query->analysis->answer(&result->run, &result->answer, error)) {
        tl_outcome_take_notices(&result->run, &result->notices);
        result->run.settings = NULL;
        if (!result->notices.failed)
            return result;
        tl_out_of_memory(error);
    }
    tl_result_free(result);
    return NULL;
}

bool tl_result_next(tl_result *result, const tl_table **table, tl_error *error) {
    tl_answer *answer = &result->answer;
    *table = result->next_table < answer->tables.count ? answer->tables.items[result->next_table++] : NULL;
    if (*table || !answer->pages)
        return true;
    bool ok = answer->next_page(answer->pages, table, error);
    if (ok && !*table)
        tl_outcome_take_notices(&result->run, &result->notices);
    return ok && (!result->notices.failed || tl_out_of_memory(error));
}

const tl_notice *tl_result_notice(const tl_result *result, size_t index) {
    return index < result->notices.list.count ? &result->notices.list.items[index] : NULL;
}

void tl_result_free(tl_result *result) {
    if (!result)
        return;
    tl_answer_free(&result->answer);
    tl_notices_free(&result->notices);
    tl_run_free(&result->run);
    free(result);
}
