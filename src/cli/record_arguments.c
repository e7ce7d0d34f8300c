#include "cli/record.h"

#include <string.h>
#include <unistd.h>

/* Reads the option at `*at`, and moves on to its last word. The letters, and --name, are Proton's. */
static bool read_option(char ***at, cli_recording *r, tl_error *error) {
    const struct {
        const char *name, *letter;
        const char **value;
        bool *flag;
    } options[] = {{"--output", "-o", &r->output},
                   {"--name", "-n", &r->output},
                   {"--data", "-d", &r->data},
                   {"--mode", "-m", &r->mode},
                   {"--backend", "-b", &r->backend},
                   {"--context", "-c", &r->context},
                   {"--hook", "-k", &r->hook},
                   {"--format", "", &r->format},
                   {"--quiet", "-q", NULL, &r->is_quiet},
                   {"--help", "-h", NULL, &r->wants_help},
                   {"--no-progress", "", NULL, &(bool){false}}};
    enum { OPTIONS = sizeof options / sizeof *options };
    char *word = **at;
    char *equals = strchr(word, '=');
    if (equals)
        *equals = '\0';
    const char *names[OPTIONS];
    for (size_t i = 0; i < OPTIONS; i++) {
        names[i] = options[i].name;
        if (strcmp(word, options[i].name) != 0 && strcmp(word, options[i].letter) != 0)
            continue;
        if (options[i].flag) {
            *options[i].flag = true;
            return !equals || cli_misuse(error, "%s takes no value", word);
        }
        if (!equals && !(*at)[1])
            return cli_misuse(error, "%s needs a value", word);
        *options[i].value = equals ? equals + 1 : *++*at;
        return true;
    }
    const char *closest = tl_closest_word(word, names, OPTIONS);
    return closest ? cli_misuse(error, "'record' has no option '%s'; did you mean '%s'?", word, closest)
                   : cli_misuse(error, "'record' has no option '%s'", word);
}

static bool check_word(const char *option, const char *word, const char *first, const char *second,
                       tl_error *error) {
    return !word || !strcmp(word, first) || (second && !strcmp(word, second)) ||
           cli_misuse(error, "--%s takes %s%s%s, not '%s'", option, first, second ? " or " : "",
                      second ? second : "", word);
}

/* It is easily taken for the format of the recording. */
static bool check_format(const char *name, tl_error *error) {
    return cli_check_format(name, error) ||
           cli_misuse(error, "there is no format '%s'; --format is for what is shown, and takes %s", name,
                      cli_options[0].help);
}

static bool read_output(cli_recording *r, tl_error *error) {
    static const char *const endings[][2] = {{".hatchet", "hatchet"},
                                             {".hatchet_msgpack", "hatchet_msgpack"},
                                             {".msgpack", "hatchet_msgpack"},
                                             {".chrome_trace", "chrome_trace"},
                                             {".json", NULL}};
    const char *dot = strrchr(r->output, '.');
    for (size_t i = 0; dot && i < sizeof endings / sizeof *endings; i++)
        if (!strcmp(dot, endings[i][0])) {
            r->ending = dot;
            r->file_format = endings[i][1];
        }
    if (!r->data && r->file_format && !strcmp(r->file_format, "chrome_trace"))
        r->data = "trace";
    int length = (int)(r->ending ? (size_t)(r->ending - r->output) : strlen(r->output));
    if (!length || !strcmp(r->output, "-") || r->output[length - 1] == '/')
        return cli_misuse(error, "--output needs the name of a file");
    char folder[PATH_MAX] = "";
    bool is_relative = *r->output != '/' && getcwd(folder, sizeof folder);
    return snprintf(r->stem, sizeof r->stem, "%s%s%.*s", folder, is_relative ? "/" : "", length, r->output) <
               (int)sizeof r->stem ||
           cli_misuse(error, "the path of the output is too long");
}

bool cli_record_read_arguments(char **words, cli_recording *r, tl_error *error) {
    *r = (cli_recording){.output = "tracelode", .backend = "auto", .format = "table"};
    for (; *words && **words == '-' && strcmp(*words, "--") != 0; words++)
        if (!read_option(&words, r, error))
            return false;
    r->program = words + (*words && !strcmp(*words, "--"));
    if (r->wants_help)
        return true;
    if (!*r->program)
        return cli_misuse(error, "'record' needs a program to run: tracelode record [options] -- COMMAND");
    return check_word("context", r->context, "shadow", "python", error) &&
           check_word("hook", r->hook, "triton", NULL, error) && check_format(r->format, error) &&
           read_output(r, error);
}
