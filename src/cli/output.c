/* Where the answer goes. A file appears whole or not at all. */
#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* For the signal handler. */
static char *volatile unfinished_path;

static void remove_and_end(int number) {
    if (unfinished_path)
        unlink(unfinished_path);
    signal(number, SIG_DFL);
    raise(number);
}

static bool refuse(const cli_output *output, int reason, tl_error *error) {
    error->status = TL_ERROR_SYSTEM;
    snprintf(error->message, sizeof error->message, "cannot write %s: %s",
             output->path ? output->path : "the output", strerror(reason));
    return false;
}

/* A link is followed, and a device or a pipe is written as it is. */
static FILE *open_beside(cli_output *output) {
    struct stat status;
    bool exists = !stat(output->path, &status);
    if (exists && !S_ISREG(status.st_mode))
        return fopen(output->path, "we");
    output->final_path = exists ? realpath(output->path, NULL) : strdup(output->path);
    if (!output->final_path ||
        asprintf(&output->temporary_path, "%s.%d.part", output->final_path, (int)getpid()) < 0) {
        output->temporary_path = NULL;
        return NULL;
    }
    unfinished_path = output->temporary_path;
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (signal(signals[i], remove_and_end) == SIG_IGN)
            signal(signals[i], SIG_IGN);
    return fopen(output->temporary_path, "wxe");
}

bool cli_output_open(cli_output *output, const char *path, tl_error *error) {
    *output = (cli_output){.path = path && strcmp(path, "-") != 0 ? path : NULL};
    output->file = output->path ? open_beside(output) : stdout;
    return output->file || refuse(output, errno, error);
}

bool cli_output_write(void *self, const char *bytes, size_t length) {
    cli_output *output = self;
    if (fwrite(bytes, 1, length, output->file) == length && !fflush(output->file))
        return true;
    output->failure = errno;
    return false;
}

/* A reader that has seen enough, such as head, is no failure. */
bool cli_output_close(cli_output *output, bool is_whole, tl_error *error) {
    if (output->file && (output->path ? fclose(output->file) : fflush(stdout) || ferror(stdout)) && is_whole)
        output->failure = errno;
    if (output->file && output->temporary_path) {
        if (is_whole && !output->failure && rename(output->temporary_path, output->final_path))
            output->failure = errno;
        if (!is_whole || output->failure)
            unlink(output->temporary_path);
    }
    unfinished_path = NULL;
    free(output->temporary_path);
    free(output->final_path);
    return output->failure ? output->failure == EPIPE || refuse(output, output->failure, error) : is_whole;
}
