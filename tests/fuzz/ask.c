#include "harness.h"

#include "base/keywords.h"

#include <stdlib.h>

enum { MOST_OUTPUT = 64 << 20 };

static _Atomic size_t answer_count;

size_t fuzz_answer_count(void) {
    return answer_count;
}

static bool collect(void *context, const char *bytes, size_t length) {
    tl_buffer *out = context;
    tl_buffer_add(out, (tl_slice){bytes, length});
    fuzz_require(out->length < MOST_OUTPUT, "a small input gives an endless answer");
    return true;
}

/* Ends the text at the separator, and gives what follows; NULL if there is none. */
static char *split_at(char *text, const char *separator) {
    char *found = strstr(text, separator);
    if (!found)
        return NULL;
    *found = 0;
    return found + strlen(separator);
}

/* `*format` points into `words`. */
static tl_query *make_query(char *words, const char *path, const char **format, tl_error *error) {
    char *next = split_at(words, " --");
    tl_query *query = tl_query_new(words, error);
    fuzz_require(query, "%s", error->message);
    bool ok = tl_query_add_path(query, path, error) &&
              (strcmp(words, "diff") != 0 || tl_query_add_path(query, path, error)) &&
              (strchr(words, ' ') || tl_query_set(query, "jobs", "1", error));
    while (ok && next) {
        char *option = next;
        next = split_at(option, " --");
        const char *value = split_at(option, " ");
        if (value && !strcmp(option, "format"))
            *format = value;
        else
            ok = tl_query_set(query, option, value, error);
    }
    if (ok)
        return query;
    tl_query_free(query);
    return NULL;
}

/* Leaves the output or the refusal in `out`. */
static bool answer(const char *question, const char *path, const tl_team *team, tl_buffer *out) {
    char *words = strdup(question);
    fuzz_require(words, "out of memory");
    const char *format = "json";
    tl_error error = {TL_OK};
    tl_query *query = make_query(words, path, &format, &error);
    if (query)
        tl_query_set_format(query, format);
    if (query && team)
        tl_query_set_team(query, team);
    tl_result *result = query ? tl_query_run(query, &error) : NULL;
    bool ok = result && tl_result_write(result, format, TL_STYLE_BARS, 100, collect, out, &error);
    if (!ok) {
        fuzz_require(error.status != TL_OK && error.status != TL_ERROR_MEMORY && *error.message,
                     "%s: refused with status %d: %s", question, error.status, error.message);
        out->length = 0;
        tl_buffer_add_string(out, error.message);
    }
    tl_result_free(result);
    tl_query_free(query);
    free(words);
    answer_count += ok;
    return ok;
}

bool fuzz_ask(const char *question, const char *path) {
    tl_buffer out = {0};
    bool ok = answer(question, path, NULL, &out);
    tl_buffer_free(&out);
    return ok;
}

typedef struct {
    const char *question, *path;
    tl_buffer *out;
    bool ok;
} shared_question;

static void answer_share(void *context, const tl_team *team) {
    shared_question *shared = context;
    tl_buffer refusal = {0};
    if (team->member)
        answer(shared->question, shared->path, team, &refusal);
    else
        shared->ok = answer(shared->question, shared->path, team, shared->out);
    tl_buffer_free(&refusal);
}

static bool answer_as(size_t members, const char *question, const char *path, tl_buffer *out) {
    tl_slice command = {question, strcspn(question, " ")};
    if (members == 1 || !tl_is_word(command, "stats top io gpu"))
        return answer(question, path, NULL, out);
    shared_question shared = {question, path, out};
    fuzz_run_team(members, answer_share, &shared);
    return shared.ok;
}

void fuzz_ask_both_ways(fuzz_input input, const char *path) {
    static const char *const chunk_sizes[] = {"7", "33", "64", "100", "257", "700", "1500", "256KiB"};
    tl_buffer usual = {0};
    tl_buffer other = {0};
    bool ok = answer(input.question, path, NULL, &usual);
    if (input.way) {
        const char *chunk_size = chunk_sizes[input.way / 2 % TL_COUNT(chunk_sizes)];
        const char *cpu = input.way % 2 ? "portable" : "any";
        size_t members = 1 + input.way / 16 % FUZZ_MOST_MEMBERS;
        setenv("TRACELODE_CHUNK_SIZE", chunk_size, true);
        setenv("TRACELODE_CPU", cpu, true);
        /* Of two faults, either may be met first. */
        bool is_same = answer_as(members, input.question, path, &other) == ok &&
                       (!ok || tl_slice_equal(tl_buffer_slice(&usual), tl_buffer_slice(&other)));
        fuzz_require(is_same, "%s: the answer\n%s\nis, with chunks of %s on %s CPU and %zu members,\n%s",
                     input.question, tl_buffer_string(&usual), chunk_size, cpu, members,
                     tl_buffer_string(&other));
        unsetenv("TRACELODE_CHUNK_SIZE");
        unsetenv("TRACELODE_CPU");
    }
    tl_buffer_free(&usual);
    tl_buffer_free(&other);
}
