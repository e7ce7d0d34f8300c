/* Carries out a request that has been read. */
#include "cli/cli.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool is_capable_terminal(int descriptor) {
    const char *terminal = getenv("TERM");
    return isatty(descriptor) && !(terminal && !strcmp(terminal, "dumb"));
}

static bool write_result(tl_result *result, const char *format, cli_output *output, tl_error *error) {
    unsigned style = 0;
    struct winsize size = {0};
    if (output->file && is_capable_terminal(fileno(output->file))) {
        const char *no_colour = getenv("NO_COLOR");
        style = no_colour && *no_colour ? TL_STYLE_BARS : TL_STYLE_BARS | TL_STYLE_COLOUR;
        ioctl(fileno(output->file), TIOCGWINSZ, &size);
    }
    return tl_result_write(result, format, style, size.ws_col, cli_output_write, output, error);
}

static void follow_work(const cli_request *request, cli_progress *progress) {
    if (!request->no_progress)
        tl_query_on_message(request->query, cli_print_message, NULL);
    const tl_command *command = request->command;
    bool reads_traces = !command || !command->operand;
    bool writes_files = (cli_has_option(command, "output") && !request->is_output_taken) ||
                        (command && !strcmp(command->name, "index"));
    if (!reads_traces || writes_files)
        cli_defer_signals();
    if (reads_traces && request->wants_progress_lines)
        progress->form = CLI_PROGRESS_LAMI;
    else if (reads_traces && !request->no_progress && is_capable_terminal(STDERR_FILENO))
        progress->form = CLI_PROGRESS_BAR;
    tl_query_on_progress(request->query, cli_progress_show, progress);
}

/* Sets `verdict` if the answer is whole, and tells of a failure. */
static bool answer(const cli_request *request, cli_output *output, tl_error *verdict, tl_error *error) {
    cli_progress progress = {0};
    follow_work(request, &progress);
    tl_result *result = tl_query_run(request->query, error);
    cli_progress_clear(&progress);
    if (result && request->wants_progress_lines)
        puts("1 Done");
    bool ok = result && (request->is_output_taken || write_result(result, request->format, output, error));
    if (result)
        cli_print_notices(result);
    if (ok)
        tl_result_check(result, verdict);
    tl_result_free(result);
    return ok;
}

static bool serve(const cli_request *request, tl_error *verdict, tl_error *error) {
    cli_output output;
    bool only_tells = cli_only_tells(request);
    if (!only_tells && !request->output_path && !strcmp(request->format, "html") && isatty(STDOUT_FILENO)) {
        *error = (tl_error){TL_ERROR_USAGE, "a page is for a browser; name its file with -o report.html"};
        return false;
    }
    bool ok = cli_output_open(&output, only_tells ? NULL : request->output_path, error);
    if (request->wants_version)
        printf("tracelode %s\n", tl_version());
    else if (request->wants_help)
        cli_print_help(request->command);
    else if (request->wants_manual)
        cli_print_manual();
    else if (request->shell)
        ok = cli_print_completion(request->shell, error);
    else if (request->wants_lami_version)
        puts("1.0");
    else if (ok && request->wants_metadata)
        ok = tl_write_lami_metadata(request->query, cli_output_write, &output, error);
    else if (ok)
        ok = request->wants_check ? tl_query_check(request->query, error)
                                  : answer(request, &output, verdict, error);
    return cli_output_close(&output, ok, error);
}

void cli_set_up(void) {
    signal(SIGPIPE, SIG_IGN);
    /* A limit on file sizes is then an error like a full disk, and drafts are removed. */
    signal(SIGXFSZ, SIG_IGN);
    /* libarchive gives names beyond ASCII only in a locale that can spell them. */
    setlocale(LC_CTYPE, "C.UTF-8");
}

int cli_refuse(const cli_request *request, const tl_error *error) {
    if (strcmp(request->format, "lami") != 0)
        return cli_print_refusal(request->command, error);
    tl_write_lami_error(error, cli_output_write, &(cli_output){.file = stdout});
    return error->status == TL_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

int cli_serve(const cli_request *request) {
    tl_error error;
    tl_error verdict = {TL_OK};
    bool ok = serve(request, &verdict, &error);
    if (verdict.status)
        cli_print_error(&verdict);
    if (!ok)
        return cli_refuse(request, &error);
    return verdict.status == TL_ERROR_THRESHOLD ? EXIT_THRESHOLD
           : verdict.status                     ? EXIT_FAILED
                                                : EXIT_ANSWERED;
}

int cli_run(int count, char **words) {
    if (count == 1) {
        cli_print_help(NULL);
        return EXIT_USAGE;
    }
    cli_request request;
    tl_error error;
    int status = cli_read_arguments(count, words, &request, &error) ? cli_serve(&request)
                                                                    : cli_refuse(&request, &error);
    tl_query_free(request.query);
    return status;
}
