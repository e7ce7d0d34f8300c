/* All that is not the answer: errors, notices and progress. */
#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { NOTICES_OF_A_KIND = 5, BAR_CELLS = 24 };

void cli_describe(tl_error *error, tl_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    error->status = status;
}

static bool write_error_stream(void *context, const char *bytes, size_t length) {
    (void)context;
    return fwrite(bytes, 1, length, stderr) == length;
}

void cli_print_error(const tl_error *error) {
    fputs("tracelode: ", stderr);
    tl_write_printable(error->message, true, write_error_stream, NULL);
    fputc('\n', stderr);
}

int cli_print_refusal(const tl_command *command, const tl_error *error) {
    cli_print_error(error);
    if (error->status != TL_ERROR_USAGE)
        return EXIT_FAILED;
    fprintf(stderr, "Try 'tracelode %s%s--help'.\n", command ? command->name : "", command ? " " : "");
    return EXIT_USAGE;
}

void cli_print_message(void *context, const char *line) {
    tl_write_printable(line, false, write_error_stream, context);
    fputc('\n', stderr);
}

static void print_notice(const tl_notice *notice) {
    fprintf(stderr, "tracelode: %s: ", notice->kind);
    if (notice->path) {
        tl_write_printable(notice->path, false, write_error_stream, NULL);
        fputs(": ", stderr);
    }
    tl_write_printable(notice->message, false, write_error_stream, NULL);
    if (notice->count > 1 && notice->offset >= 0)
        fprintf(stderr, " (%llu times, first at byte %lld)", (unsigned long long)notice->count,
                (long long)notice->offset);
    else if (notice->count > 1)
        fprintf(stderr, " (%llu times)", (unsigned long long)notice->count);
    else if (notice->offset >= 0)
        fprintf(stderr, " (at byte %lld)", (long long)notice->offset);
    fputc('\n', stderr);
}

/* Thousands of files can have the same fault, and must not bury a rarer one. */
void cli_print_notices(const tl_result *result) {
    struct {
        const char *name;
        size_t count;
    } kinds[32] = {{0}};
    const tl_notice *notice;
    for (size_t i = 0; (notice = tl_result_notice(result, i)); i++) {
        size_t kind = 0;
        while (kind < 31 && kinds[kind].name && strcmp(kinds[kind].name, notice->kind) != 0)
            kind++;
        /* A hint about one file belongs in a batch job's log too. */
        if (!strcmp(notice->kind, "hint") && !notice->path && !isatty(STDERR_FILENO))
            continue;
        kinds[kind].name = notice->kind;
        if (!notice->path || ++kinds[kind].count <= NOTICES_OF_A_KIND)
            print_notice(notice);
    }
    for (size_t kind = 0; kind < 32; kind++)
        if (kinds[kind].count > NOTICES_OF_A_KIND)
            fprintf(stderr, "tracelode: %s: and %zu more; --format json lists them all\n", kinds[kind].name,
                    kinds[kind].count - NOTICES_OF_A_KIND);
}

static double seconds_now(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
}

/* On standard output. */
static bool print_lami_progress(cli_progress *lines, uint64_t done_bytes, uint64_t total_bytes) {
    double now = seconds_now();
    if (now - lines->last_drawn < 0.1)
        return true;
    lines->last_drawn = now;
    if (total_bytes)
        printf("%.3f", done_bytes < total_bytes ? (double)done_bytes / (double)total_bytes : 1);
    printf("%s %.0f MiB read\n", total_bytes ? "" : "*", (double)done_bytes / (1 << 20));
    return !fflush(stdout);
}

static void draw_bar(cli_progress *bar, uint64_t done_bytes, uint64_t total_bytes) {
    double now = seconds_now();
    if (bar->started == 0)
        bar->started = now;
    if (now - bar->started < 1 || now - bar->last_drawn < 0.1)
        return;
    bar->last_drawn = now;
    bar->is_drawn = true;
    fputs("\r", stderr);
    if (total_bytes) {
        double share = (double)done_bytes / (double)total_bytes;
        fprintf(stderr, "[%-*.*s] %3.0f%%  ", BAR_CELLS, (int)(share * BAR_CELLS), "########################",
                share * 100);
    }
    fprintf(stderr, "%.0f MiB read, %.0f s\033[K", (double)done_bytes / (1 << 20), now - bar->started);
}

bool cli_progress_show(void *self, uint64_t done_bytes, uint64_t total_bytes) {
    cli_progress *progress = self;
    if (progress->form == CLI_PROGRESS_BAR)
        draw_bar(progress, done_bytes, total_bytes);
    return !cli_is_interrupted() &&
           (progress->form != CLI_PROGRESS_LAMI || print_lami_progress(progress, done_bytes, total_bytes));
}

void cli_progress_clear(cli_progress *progress) {
    if (progress->is_drawn)
        fputs("\r\033[K", stderr);
    progress->is_drawn = false;
}
