#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_NAMES = 1024 };

const tl_option cli_options[] = {
    {"format", "NAME", "table (the default), csv, json, markdown, html, lami or svg"},
    {"output", "FILE", "or -o: write there, in the format that its ending names"},
    {"completion", "SHELL", "a script that completes words in bash, zsh or fish"},
    {"no-progress", NULL, "no progress bar"},
    {"mi-version", NULL, "LAMI: its version"},
    {"metadata", NULL, "LAMI: the command's table classes"},
    {"test-compatibility", NULL, "LAMI: only check that the command can use the trace"},
    {"output-progress", NULL, "LAMI: progress lines, and then the result"},
    {"help", NULL, "this text"},
    {"manual", NULL, "the manual page, for man -l -"},
    {"version", NULL, "the version"},
    {0},
};

/* A word of the command line: an option with its value, or else a plain word in `value`. */
typedef struct {
    const char *option, *value;
} argument;

static bool unknown(tl_error *error, const char *what, const char *dashes, const char *word,
                    const char *const *names, size_t count) {
    const char *closest = tl_closest_word(word, names, count);
    if (closest)
        return cli_misuse(error, "there is no %s '%s%s'; did you mean '%s%s'?", what, dashes, word, dashes,
                          closest);
    return cli_misuse(error, "there is no %s '%s%s'", what, dashes, word);
}

typedef struct {
    const char *name;
    const tl_option *found;
    const char *others[MOST_NAMES];
    size_t count;
} option_search;

static void search_options(option_search *search, const tl_option *options) {
    for (; options->name && !search->found; options++)
        if (!strcmp(options->name, search->name))
            search->found = options;
        else if (search->count < MOST_NAMES)
            search->others[search->count++] = options->name;
}

/* Options may stand before the command, so those of every command are searched. */
static const tl_option *find_option(const char *name, tl_error *error) {
    option_search search = {.name = name};
    search_options(&search, cli_options);
    search_options(&search, tl_common_options());
    const tl_command *command;
    for (size_t i = 0; (command = tl_command_at(i)); i++) {
        search_options(&search, command->options);
        for (const tl_command *const *verb = command->verbs; verb && *verb; verb++)
            search_options(&search, (*verb)->options);
    }
    if (!search.found)
        unknown(error, "option", "--", name, search.others, search.count);
    return search.found;
}

/* Reads the option at `*at`, and moves on to its last word. */
static bool read_option(char ***at, argument *read, tl_error *error) {
    char *word = **at;
    if (word[1] == 'j' && word[2] >= '0' && word[2] <= '9') {
        *read = (argument){"jobs", word + 2};
        return true;
    }
    char *equals = strchr(word, '=');
    if (equals)
        *equals = '\0';
    const char *name = !strcmp(word, "-h")   ? "help"
                       : !strcmp(word, "-j") ? "jobs"
                       : !strcmp(word, "-o") ? "output"
                       : !strcmp(word, "-V") ? "version"
                                             : word + 1 + (word[1] == '-');
    if (name == word + 1 && strlen(name) == 1)
        return cli_misuse(error, "there is no option '%s'; the short ones are -h, -j, -o and -V", word);
    const tl_option *option = find_option(name, error);
    if (!option)
        return false;
    if (word[1] != '-' && word[2])
        return cli_misuse(error, "options take two dashes; did you mean '--%s'?", name);
    if (equals && !option->value)
        return cli_misuse(error, "--%s takes no value", name);
    if (!equals && option->value && !(*at)[1])
        return cli_misuse(error, "--%s needs a value: %s", name, option->value);
    *read = (argument){option->name, equals ? equals + 1 : option->value ? *++*at : NULL};
    return true;
}

bool cli_check_format(const char *name, tl_error *error) {
    const char *names[MOST_NAMES];
    size_t count = 0;
    for (; count < MOST_NAMES && (names[count] = tl_output_format_at(count)); count++)
        if (!strcmp(names[count], name))
            return true;
    if (tl_closest_word(name, names, count))
        return unknown(error, "format", "", name, names, count);
    return cli_misuse(error, "there is no format '%s'; --format takes %s", name, cli_options[0].help);
}

/* In the order of cli_options. */
enum { OPTIONS_WITH_VALUES = 3 };

/* NULL unless it is an option of the command line's own, with a value. */
static const char **own_value(cli_request *request, const char *option) {
    const char **const values[OPTIONS_WITH_VALUES] = {&request->format, &request->output_path,
                                                      &request->shell};
    for (size_t i = 0; i < OPTIONS_WITH_VALUES; i++)
        if (option == cli_options[i].name)
            return values[i];
    return NULL;
}

/* The same, for a switch. */
static bool *own_switch(cli_request *request, const char *option) {
    bool *const flags[] = {&request->no_progress,  &request->wants_lami_version,   &request->wants_metadata,
                           &request->wants_check,  &request->wants_progress_lines, &request->wants_help,
                           &request->wants_manual, &request->wants_version};
    _Static_assert(OPTIONS_WITH_VALUES + sizeof flags / sizeof *flags + 1 ==
                       sizeof cli_options / sizeof *cli_options,
                   "one for each");
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (option == cli_options[OPTIONS_WITH_VALUES + i].name)
            return flags[i];
    return NULL;
}

/* Takes the command line's own options, and leaves the rest in `arguments`. */
static bool split(char **words, cli_request *request, argument *arguments, size_t *count, tl_error *error) {
    bool options_end = false;
    for (char **at = words; *at; at++) {
        argument read = {NULL, *at};
        if (!options_end && !strcmp(*at, "--")) {
            options_end = true;
            continue;
        }
        if (!options_end && (*at)[0] == '-' && (*at)[1] && !read_option(&at, &read, error))
            return false;
        bool *flag = !*count && !read.option && !strcmp(*at, "help") ? &request->wants_help
                                                                     : own_switch(request, read.option);
        const char **value = own_value(request, read.option);
        if (flag)
            *flag = true;
        else if (value)
            *value = read.value;
        else
            arguments[(*count)++] = read;
        if (request->wants_metadata || request->wants_check || request->wants_progress_lines)
            request->format = "lami";
    }
    return true;
}

bool cli_has_option(const tl_command *command, const char *name) {
    option_search search = {.name = name};
    if (command)
        search_options(&search, command->options);
    return search.found;
}

bool cli_is_file(const char *path) {
    struct stat status;
    return path && (stat(path, &status) || S_ISREG(status.st_mode));
}

/* A command that writes files of its own takes over --output and --format. */
static void settle_output(cli_request *request, argument *arguments, size_t *count) {
    const char *path = request->output_path;
    if (path && (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")))
        path = request->output_path = NULL;
    request->writes_files = request->command && !strcmp(request->command->name, "index");
    if (cli_has_option(request->command, "output")) {
        request->is_output_taken = !path;
        request->writes_files = cli_is_file(path);
        arguments[(*count)++] = (argument){"output", path ? path : "/dev/stdout"};
        if (request->format)
            arguments[(*count)++] = (argument){"format", request->format};
        request->format = request->output_path = NULL;
    }
}

static bool names_archive(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && (!strcmp(dot, ".gz") || !strcmp(dot, ".tgz"));
}

/* Unless the format was given, the output's name may change the command's usual one. */
static bool settle_format(cli_request *request, bool is_given, tl_error *error) {
    const char *path = request->output_path;
    if (path && request->command && request->command->operand && names_archive(path))
        return cli_misuse(error, "-o is for the table; 'study archive' takes the archive's name with --to");
    const char *format =
        path && !is_given ? tl_output_format_of(path, request->format, error) : request->format;
    if (format)
        request->format = format;
    return format && cli_check_format(format, error);
}

/* A first word that is no command is a path, unless it is missing and looks like a plain word. */
static bool find_command(argument *arguments, size_t count, cli_request *request, tl_error *error) {
    for (size_t i = 0; i < count; i++) {
        const char *word = arguments[i].value;
        if (arguments[i].option)
            continue;
        request->command = tl_command_find(word, error);
        if (request->command)
            arguments[i].value = NULL;
        struct stat status;
        return request->command || !strcmp(word, "-") || strpbrk(word, "./") || !lstat(word, &status);
    }
    return true;
}

/* Without a verb, the command stays: that does for --help, and a query refuses it. */
static bool find_verb(argument *arguments, size_t count, cli_request *request, tl_error *error) {
    for (size_t i = 0; request->command && request->command->verbs && i < count; i++) {
        if (arguments[i].option || !arguments[i].value)
            continue;
        const tl_command *verb = tl_verb_find(request->command, arguments[i].value, error);
        arguments[i].value = NULL;
        request->command = verb ? verb : request->command;
        return verb;
    }
    return true;
}

static bool fill_query(const argument *arguments, size_t count, cli_request *request, tl_error *error) {
    const tl_command *command = request->command ? request->command : tl_command_at(0);
    tl_query *query = request->query = tl_query_new(command->name, error);
    if (!query)
        return false;
    tl_query_set_format(query, request->format);
    tl_query_set_output(query, request->output_path);
    if (request->output_path && (request->wants_metadata || request->wants_check))
        return cli_misuse(error,
                          "--metadata and --test-compatibility answer on standard output, and take no -o");
    bool has_path = false;
    for (const argument *next = arguments; next < arguments + count; next++) {
        has_path |= !next->option && next->value;
        if (next->option ? !tl_query_set(query, next->option, next->value, error)
                         : next->value && !tl_query_add_path(query, next->value, error))
            return false;
    }
    struct stat input;
    bool is_fed =
        strcmp(request->format, "lami") != 0 && !fstat(STDIN_FILENO, &input) && !S_ISCHR(input.st_mode);
    return has_path || !request->command || command->operand || !is_fed ||
           tl_query_add_path(query, "-", error);
}

bool cli_read_arguments(int count, char **words, cli_request *request, tl_error *error) {
    *request = (cli_request){0};
    argument *arguments = calloc((size_t)count + 2, sizeof *arguments);
    if (!arguments) {
        request->format = "table";
        *error = (tl_error){TL_ERROR_MEMORY, "out of memory"};
        return false;
    }
    size_t left = 0;
    bool ok = split(words + (count > 0), request, arguments, &left, error) &&
              find_command(arguments, left, request, error) && find_verb(arguments, left, request, error);
    settle_output(request, arguments, &left);
    bool has_format = request->format;
    if (!has_format)
        request->format = request->command && request->command->format ? request->command->format : "table";
    ok = ok && settle_format(request, has_format, error) &&
         (cli_only_tells(request) || fill_query(arguments, left, request, error));
    free(arguments);
    return ok;
}
