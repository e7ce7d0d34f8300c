/* Called by one of the names of lttng-analyses, the command takes that program's flags. */
#include "cli/cli.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* cmake/Install.cmake lists the names too. */
static const struct {
    const char *name, *command, *view;
} programs[] = {
    {"cputop", "cpu", "--usage"},
    {"memtop", "mem", "--usage"},
    {"syscallstats", "syscalls", NULL},
    {"irqstats", "irq", "--stats"},
    {"irqlog", "irq", "--log"},
    {"irqfreq", "irq", "--freq"},
    {"schedstats", "sched", "--stats"},
    {"schedlog", "sched", "--log"},
    {"schedtop", "sched", "--top"},
    {"schedfreq", "sched", "--freq"},
    {"iousagetop", "io", "--usage"},
    {"iolatencystats", "io", "--stats"},
    {"iolatencytop", "io", "--top"},
    {"iolatencyfreq", "io", "--freq"},
    {"iolog", "io", "--log"},
    {"periodstats", "periods", "--stats"},
    {"periodlog", "periods", "--log"},
    {"periodtop", "periods", "--top"},
    {"periodfreq", "periods", "--freq"},
};

/* The deprecated way to define a period. */
enum { BEGIN, END, BEGIN_KEYS, END_KEYS, VALUES, OLD_OPTIONS };

static const char *const old_options[OLD_OPTIONS] = {"--period-begin", "--period-end", "--period-begin-key",
                                                     "--period-end-key", "--period-key-value"};

/* The original takes any start of a flag that fits only one. */
static const char *const flags[] = {"--aggregate-by",
                                    "--begin",
                                    "--cpu",
                                    "--debug",
                                    "--end",
                                    "--freq",
                                    "--freq-resolution",
                                    "--freq-series",
                                    "--freq-uniform",
                                    "--gmt",
                                    "--group-by",
                                    "--help",
                                    "--irq",
                                    "--limit",
                                    "--log",
                                    "--max",
                                    "--max-duration",
                                    "--maxsize",
                                    "--metadata",
                                    "--mi-version",
                                    "--min",
                                    "--min-duration",
                                    "--minsize",
                                    "--no-color",
                                    "--no-intersection",
                                    "--no-progress",
                                    "--order-by",
                                    "--output-progress",
                                    "--per-prio",
                                    "--per-tid",
                                    "--period",
                                    "--period-begin",
                                    "--period-begin-key",
                                    "--period-captures",
                                    "--period-end",
                                    "--period-end-key",
                                    "--period-key-value",
                                    "--procname",
                                    "--progress-use-size",
                                    "--refresh",
                                    "--select",
                                    "--skip-validation",
                                    "--softirq",
                                    "--stats",
                                    "--test-compatibility",
                                    "--tid",
                                    "--timerange",
                                    "--top",
                                    "--total",
                                    "--usage",
                                    "--version"};

enum { ADDED_WORDS = 12 };

/* The value of the option at `*at`, if that is the one; it then moves on to the option's last word. */
static const char *value_of(char ***at, const char *option) {
    size_t length = strlen(option);
    if (strncmp(**at, option, length) != 0)
        return NULL;
    if ((**at)[length] == '=')
        return **at + length + 1;
    return !(**at)[length] && (*at)[1] ? *++*at : NULL;
}

static void print_literal(FILE *out, const char *text, size_t length, bool may_be_number) {
    char *end = NULL;
    if (may_be_number && length && strspn(text, "0123456789.eE+-") >= length &&
        isdigit(text[*text == '-' || *text == '+']))
        (void)strtod(text, &end);
    bool is_number = end == text + length;
    fputs(is_number ? "" : "\"", out);
    for (size_t i = 0; i < length; i++)
        fprintf(out, text[i] == '"' || text[i] == '\\' ? "\\%c" : "%c", text[i]);
    fputs(is_number ? "" : "\"", out);
}

/* Joins the items of two lists with commas, as far as both go. */
static void print_terms(FILE *out, const char *keys, const char *others, bool are_values) {
    while (*keys && *others) {
        size_t key = strcspn(keys, ",");
        size_t other = strcspn(others, ",");
        fprintf(out, " && $evt.%.*s == ", (int)key, keys);
        if (are_values)
            print_literal(out, others, other, true);
        else
            fprintf(out, "$begin.$evt.%.*s", (int)other, others);
        keys += key + (keys[key] == ',');
        others += other + (others[other] == ',');
    }
}

static char *old_period(const char *const *given) {
    const char *begin_keys = given[BEGIN_KEYS] ? given[BEGIN_KEYS] : "cpu_id";
    const char *end = given[END] ? given[END] : given[BEGIN];
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    fputs("--period=: $evt.$name == ", out);
    print_literal(out, given[BEGIN], strlen(given[BEGIN]), false);
    print_terms(out, begin_keys, given[VALUES] ? given[VALUES] : "", true);
    fputs(" : $evt.$name == ", out);
    print_literal(out, end, strlen(end), false);
    print_terms(out, given[END_KEYS] ? given[END_KEYS] : begin_keys, begin_keys, false);
    fclose(out);
    return text;
}

static bool take_old_option(char ***at, const char **given) {
    for (size_t i = 0; i < OLD_OPTIONS; i++) {
        const char *value = value_of(at, old_options[i]);
        if (value) {
            given[i] = value;
            return true;
        }
    }
    return false;
}

static void add(cli_words *words, const char *word) {
    words->items[words->count] = word ? strdup(word) : NULL;
    words->failed |= !words->items[words->count++];
}

static void add_in_full(cli_words *words, const char *word) {
    size_t length = strcspn(word, "=");
    const char *found = NULL;
    size_t fitting = 0;
    for (size_t i = 0; length > strlen("--") && i < sizeof flags / sizeof *flags; i++)
        if (!strncmp(word, flags[i], length)) {
            found = flags[i];
            fitting++;
        }
    char *full = NULL;
    if (fitting == 1 && asprintf(&full, "%s%s", found, word + length) < 0)
        full = NULL;
    add(words, fitting == 1 ? full : word);
    free(full);
}

static void translate(char ***at, bool is_periods, cli_words *words) {
    const char *word = **at;
    if (!strcmp(word, "--skip-validation") || !strcmp(word, "--progress-use-size") ||
        !strcmp(word, "--debug") || (is_periods && value_of(at, "--cpu")))
        return;
    if (!strcmp(word, "--no-color")) {
        setenv("NO_COLOR", "1", 1);
    } else if (!strncmp(word, "-r", 2)) {
        add(words, "--refresh");
        if (word[2])
            add(words, word + 2 + (word[2] == '='));
    } else {
        add(words, !strcmp(word, "--no-intersection") ? "--no-intersect" : word);
    }
}

static void translate_all(char **given, bool is_periods, cli_words *words) {
    const char *old[OLD_OPTIONS] = {0};
    for (char **at = given; *at; at++)
        if (!take_old_option(&at, old))
            translate(&at, is_periods, words);
    for (size_t i = 0; !old[BEGIN] && i < OLD_OPTIONS; i++)
        if (old[i])
            fprintf(stderr, "tracelode: %s is ignored without --period-begin\n", old_options[i]);
    if (!old[BEGIN])
        return;
    char *period = old_period(old);
    add(words, period);
    free(period);
}

static size_t find_program(const char *path, bool *is_for_machines) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    for (size_t i = 0; !strncmp(name, "lttng-", strlen("lttng-")) && i < sizeof programs / sizeof *programs;
         i++) {
        const char *own = name + strlen("lttng-");
        size_t length = strlen(programs[i].name);
        if (strncmp(own, programs[i].name, length) != 0)
            continue;
        *is_for_machines = !strcmp(own + length, "-mi");
        if (*is_for_machines || !own[length])
            return i + 1;
    }
    return 0;
}

cli_words cli_translate_lttng(int count, char **given_words) {
    bool is_for_machines;
    size_t number = count ? find_program(given_words[0], &is_for_machines) : 0;
    if (!number)
        return (cli_words){0};
    cli_words words = {calloc(2 * (size_t)count + ADDED_WORDS, sizeof(char *))};
    words.failed = !words.items;
    if (words.failed)
        return words;
    const char *first[] = {
        given_words[0], programs[number - 1].command, "--lttng-tables",
        "--intersect",  programs[number - 1].view,    is_for_machines ? "--format=lami" : NULL};
    for (size_t i = 0; i < sizeof first / sizeof *first; i++)
        if (first[i])
            add(&words, first[i]);
    cli_words full = {calloc((size_t)count, sizeof(char *))};
    char **paths = given_words + 1;
    for (; full.items && *paths && strcmp(*paths, "--") != 0; paths++)
        add_in_full(&full, *paths);
    words.failed |= !full.items || full.failed;
    if (!words.failed)
        translate_all(full.items, !strcmp(programs[number - 1].command, "periods"), &words);
    for (; *paths; paths++)
        add(&words, *paths);
    cli_words_free(&full);
    return words;
}

void cli_words_free(cli_words *words) {
    for (int i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
}
