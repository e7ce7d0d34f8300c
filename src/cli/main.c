#include "cli/cli.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool write_output(void *failure, const char *bytes, size_t length) {
    if (fwrite(bytes, 1, length, stdout) == length && !fflush(stdout))
        return true;
    *(int *)failure = errno;
    return false;
}

/* A reader that has seen enough, such as head, is no failure. */
static bool judge_failure(int failure, tl_error *error) {
    error->status = TL_ERROR_SYSTEM;
    snprintf(error->message, sizeof error->message, "cannot write the output: %s", strerror(failure));
    return failure == EPIPE;
}

static bool is_capable_terminal(int descriptor) {
    const char *terminal = getenv("TERM");
    return isatty(descriptor) && !(terminal && !strcmp(terminal, "dumb"));
}

static bool write_result(tl_result *result, const char *format, tl_error *error) {
    unsigned style = 0;
    struct winsize size = {0};
    if (is_capable_terminal(STDOUT_FILENO)) {
        const char *no_colour = getenv("NO_COLOR");
        style = no_colour && *no_colour ? TL_STYLE_BARS : TL_STYLE_BARS | TL_STYLE_COLOUR;
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    }
    int failure = 0;
    return tl_result_write(result, format, style, size.ws_col, write_output, &failure, error) ||
           (failure && judge_failure(failure, error));
}

static bool answer(const cli_request *request, tl_error *error) {
    cli_progress progress = {0};
    if (!request->no_progress && is_capable_terminal(STDERR_FILENO))
        tl_query_on_progress(request->query, cli_progress_draw, &progress);
    tl_result *result = tl_query_run(request->query, error);
    cli_progress_clear(&progress);
    bool ok = result && write_result(result, request->format, error);
    if (result)
        cli_print_notices(result);
    tl_result_free(result);
    return ok;
}

int main(int count, char **words) {
    signal(SIGPIPE, SIG_IGN);
    /* libarchive gives names beyond ASCII only in a locale that can spell them. */
    setlocale(LC_CTYPE, "C.UTF-8");
    if (count == 1) {
        cli_print_help(NULL);
        return EXIT_USAGE;
    }
    cli_request request;
    tl_error error;
    bool ok = cli_read_arguments(count, words, &request, &error);
    if (ok && request.wants_version)
        printf("tracelode %s\n", tl_version());
    else if (ok && request.wants_help)
        cli_print_help(request.command);
    else if (ok)
        ok = answer(&request, &error);
    if (ok && fflush(stdout))
        ok = judge_failure(errno, &error);
    tl_query_free(request.query);
    if (ok)
        return EXIT_ANSWERED;
    cli_print_error(&error);
    return error.status == TL_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}
