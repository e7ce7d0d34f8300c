/* Shell completion, from the tables that --help shows. Names hold nothing that a shell would expand. */
#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

static void print_names(const tl_option *options) {
    for (; options->name; options++)
        printf(" --%s", options->name);
}

static const char *verb_word(const tl_command *command, const tl_command *verb) {
    return verb->name + strlen(command->name) + 1;
}

static void print_formats(void) {
    const char *name;
    for (size_t i = 0; (name = tl_output_format_at(i)); i++)
        printf(" %s", name);
}

static void print_bash_case(const tl_command *command) {
    printf("    '%s') options='", command->name);
    print_names(command->options);
    if (!command->operand)
        print_names(tl_common_options());
    fputs("' words='", stdout);
    for (const tl_command *const *verb = command->verbs; verb && *verb; verb++)
        printf(" %s", verb_word(command, *verb));
    puts(cli_has_option(command, "format") ? "' formats= ;;" : "' ;;");
    for (const tl_command *const *verb = command->verbs; verb && *verb; verb++)
        print_bash_case(*verb);
}

/* Sets `command` from the words before the cursor, and opens a case on it. Both shells take this. */
static void print_command_search(const char *earlier_words) {
    const tl_command *command;
    fputs("    local command= word formats='", stdout);
    print_formats();
    fputs("' known='", stdout);
    for (size_t i = 0; (command = tl_command_at(i)); i++) {
        printf(":%s", command->name);
        for (const tl_command *const *verb = command->verbs; verb && *verb; verb++)
            printf(":%s", (*verb)->name);
    }
    printf(
        ":'\n    for word in \"%s\"; do\n"
        "        [[ $known == *\":${command:+$command }${word}:\"* ]] && command=${command:+$command }$word\n"
        "    done\n    case $command in\n",
        earlier_words);
}

static void print_bash(void) {
    const tl_command *command;
    puts("_tracelode() {\n    local current=${COMP_WORDS[COMP_CWORD]} options= words=");
    print_command_search("${COMP_WORDS[@]:1:COMP_CWORD-1}");
    fputs("    '') options='", stdout);
    print_names(tl_common_options());
    fputs("' words='", stdout);
    for (size_t i = 0; (command = tl_command_at(i)); i++)
        printf(" %s", command->name);
    puts("' ;;");
    for (size_t i = 0; (command = tl_command_at(i)); i++)
        print_bash_case(command);
    fputs("    esac\n    [[ $current == -* ]] && words=\"$options", stdout);
    print_names(cli_options);
    puts("\"\n    [[ ${COMP_WORDS[COMP_CWORD-1]} == --format ]] && words=$formats\n"
         "    COMPREPLY=($(compgen -W \"$words\" -- \"$current\"))\n}\n"
         "complete -o default -F _tracelode tracelode tracelode-mpi");
}

static void print_zsh_item(const char *dashes, const char *name, const char *text) {
    printf("\n        '%s%s:", dashes, name);
    for (; *text; text++)
        printf("%s%c", *text == '\'' ? "'\\'" : "", *text);
    putchar('\'');
}

static void print_zsh_options(const tl_option *options) {
    for (; options->name; options++)
        print_zsh_item("--", options->name, options->help);
}

static void print_zsh_case(const tl_command *command) {
    printf("    '%s') flags=(", command->name);
    print_zsh_options(command->options);
    printf(" %s) names=(", command->operand ? "" : "$common");
    for (const tl_command *const *verb = command->verbs; verb && *verb; verb++)
        print_zsh_item("", verb_word(command, *verb), (*verb)->summary);
    puts(cli_has_option(command, "format") ? ") formats= ;;" : ") ;;");
    for (const tl_command *const *verb = command->verbs; verb && *verb; verb++)
        print_zsh_case(*verb);
}

/* It serves both as a file in fpath and as text for eval. */
static void print_zsh(void) {
    const tl_command *command;
    fputs(
        "#compdef tracelode tracelode-mpi\n_tracelode() {\n    local -a flags names common own\n    common=(",
        stdout);
    print_zsh_options(tl_common_options());
    fputs(")\n    own=(", stdout);
    print_zsh_options(cli_options);
    puts(")");
    print_command_search("${(@)words[2,CURRENT-1]}");
    fputs("    '') flags=($common) names=(", stdout);
    for (size_t i = 0; (command = tl_command_at(i)); i++)
        print_zsh_item("", command->name, command->summary);
    puts(") ;;");
    for (size_t i = 0; (command = tl_command_at(i)); i++)
        print_zsh_case(command);
    puts("    esac\n    flags+=($own)\n"
         "    if [[ $words[CURRENT-1] == --format ]]; then compadd -- ${=formats}\n"
         "    elif [[ $PREFIX == -* ]]; then _describe option flags\n"
         "    else _describe command names || _files\n    fi\n}\n"
         "if [[ $funcstack[1] == _tracelode ]]; then _tracelode \"$@\"\n"
         "else compdef _tracelode tracelode tracelode-mpi\nfi");
}

static void print_fish_text(const char *text) {
    fputs(" -d '", stdout);
    for (; *text; text++)
        printf("%s%c", *text == '\'' || *text == '\\' ? "\\" : "", *text);
    puts("'");
}

/* `word` is what must have been typed before, or NULL. */
static void print_fish_options(const tl_option *options, const char *word) {
    for (; options->name; options++) {
        printf("complete -c tracelode -l %s%s", options->name, options->value ? " -r" : "");
        if (word)
            printf(" -n '__fish_seen_subcommand_from %s'", word);
        if (!word && !strcmp(options->name, "format")) {
            fputs(" -f -a '", stdout);
            print_formats();
            putchar('\'');
        }
        print_fish_text(options->help);
    }
}

static void print_fish(void) {
    const tl_command *command;
    for (size_t i = 0; (command = tl_command_at(i)); i++) {
        printf("complete -c tracelode -n __fish_use_subcommand -a %s", command->name);
        print_fish_text(command->summary);
        print_fish_options(command->options, command->name);
        for (const tl_command *const *verb = command->verbs; verb && *verb; verb++) {
            printf("complete -c tracelode -n '__fish_seen_subcommand_from %s' -a %s", command->name,
                   verb_word(command, *verb));
            print_fish_text((*verb)->summary);
            print_fish_options((*verb)->options, verb_word(command, *verb));
        }
    }
    print_fish_options(tl_common_options(), NULL);
    print_fish_options(cli_options, NULL);
}

bool cli_print_completion(const char *shell, tl_error *error) {
    if (!strcmp(shell, "bash"))
        print_bash();
    else if (!strcmp(shell, "zsh"))
        print_zsh();
    else if (!strcmp(shell, "fish"))
        print_fish();
    else
        return cli_misuse(error, "--completion takes bash, zsh or fish");
    return true;
}
