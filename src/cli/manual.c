/* The manual page, in roff, from the tables that --help shows. */
#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

/* A line that starts with a dot or an apostrophe would be a request. */
static void print_text(const char *text) {
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && *at == '.')
            fputs("\\&", stdout);
        const char *escape = *at == '\\' ? "\\e" : *at == '-' ? "\\-" : *at == '\'' ? "\\(aq" : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*at);
    }
}

static void print_lines(const char *text) {
    print_text(text);
    if (*text && text[strlen(text) - 1] != '\n')
        putchar('\n');
}

static void print_options(const tl_option *options) {
    for (; options->name; options++) {
        fputs(".TP\n\\fB\\-\\-", stdout);
        print_text(options->name);
        fputs(options->value ? "\\fR \\fI" : "", stdout);
        print_text(options->value ? options->value : "");
        puts("\\fR");
        print_lines(options->help);
    }
}

static void print_command(const tl_command *command) {
    printf(".SS \"%s%s ", command->name, command->verbs ? " VERB" : "");
    print_text(cli_operand(command));
    puts("\"");
    print_lines(command->description);
    puts(".PP\n.RS\n.nf");
    print_lines(command->examples);
    puts(".fi\n.RE");
    print_options(command->options);
    for (const tl_command *const *verb = command->verbs; verb && *verb; verb++)
        print_command(*verb);
}

void cli_print_manual(void) {
    printf(".TH TRACELODE 1 \"\" \"tracelode %s\"\n"
           ".SH NAME\ntracelode \\- record, read and analyse traces and profiles\n"
           ".SH SYNOPSIS\n\\fBtracelode\\fR [\\fICOMMAND\\fR] \\fIPATH\\fR... [\\fIoptions\\fR]\n"
           ".SH DESCRIPTION\n",
           tl_version());
    print_lines(cli_introduction);
    puts(".PP\n.nf");
    print_lines(cli_terms);
    puts(".fi\n.SH COMMANDS");
    const tl_command *command;
    for (size_t i = 0; (command = tl_command_at(i)); i++)
        print_command(command);
    puts(".SH \"OPTIONS OF COMMANDS THAT READ TRACES\"");
    print_options(tl_common_options());
    puts(".SH \"OPTIONS OF ALL COMMANDS\"");
    print_options(cli_options);
    puts(".SH \"EXIT STATUS\"\n0 for an answer, perhaps with notices; 1 for a failure; 2 for wrong usage;\n"
         "3 when \\fBdiff\\fR crosses its threshold. \\fBrecord\\fR passes on its program's.");
}
