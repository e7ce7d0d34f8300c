#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

const char cli_introduction[] =
    "tracelode analyses traces and profiles: DFTracer, Chrome JSON (PyTorch and others), CTF, Hatchet,\n"
    "Triton server traces, OTLP and timer logs. It tells them apart by their content.";

const char cli_terms[] =
    "PATH is a file, a folder, a tar or zip archive, or - for standard input; compressed or not.\n"
    "EXPR compares the fields name cat kind ts dur host rank pid tid cpu file args.KEY\n"
    "  with == != < <= > >= =* (glob) and in (...), joined by && || !. Numbers take units: 2ms, 4KiB.\n"
    "T is epoch nanoseconds, 2026-01-31 12:00:00.5, 12:00:00.5, or +1.5s from the trace's start.";

static void print_option(const tl_option *option) {
    int width = printf("  --%s %s", option->name, option->value ? option->value : "");
    printf("%*s%s\n", width < 24 ? 24 - width : 1, "", option->help);
}

/* Its other words are a program's, so of the command line's own options it takes only the format. */
static bool runs_program(const tl_command *command) {
    return !strncmp(cli_operand(command), "-- ", 3);
}

/* Leaves out those that `command` has a meaning of its own for. */
static void print_options(const tl_option *options, const tl_command *command) {
    for (; options->name; options++)
        if (!cli_has_option(command, options->name))
            print_option(options);
}

static void print_examples(const char *examples) {
    puts("\nExamples:");
    for (const char *end; (end = strchr(examples, '\n')); examples = end + 1)
        printf("  %.*s\n", (int)(end - examples), examples);
}

static void print_commands(void) {
    printf("%s\n\nUsage: tracelode [COMMAND] PATH... [options]\n\nCommands:\n", cli_introduction);
    const tl_command *command;
    for (size_t i = 0; (command = tl_command_at(i)); i++)
        printf("  %-10s%s\n", command->name, command->summary);
    print_examples("tracelode traces/\n"
                   "tracelode top traces/ --by file\n"
                   "tracelode top --help\n");
}

static void print_command(const tl_command *command) {
    const char *operand = cli_operand(command);
    bool ends_options = runs_program(command);
    printf("Usage: tracelode %s%s %s %s\n\n%s\n", command->name, command->verbs ? " VERB" : "",
           ends_options ? "[options]" : operand, ends_options ? operand : "[options]", command->description);
    if (command->verbs)
        puts("\nVerbs:");
    for (const tl_command *const *verb = command->verbs; verb && *verb; verb++)
        printf("  %-10s%s\n", (*verb)->name + strlen(command->name) + 1, (*verb)->summary);
    print_examples(command->examples);
    if (command->options->name)
        puts("\nOptions:");
    print_options(command->options, NULL);
}

void cli_print_help(const tl_command *command) {
    if (command)
        print_command(command);
    else
        print_commands();
    if (command && runs_program(command)) {
        print_option(&cli_options[0]);
        return;
    }
    if (command && command->operand) {
        puts("\nCommon options:");
        print_options(cli_options, command);
        return;
    }
    puts("\nCommon options:");
    print_options(tl_common_options(), command);
    print_options(cli_options, command);
    printf("\n%s\n", cli_terms);
}
