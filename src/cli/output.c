/* Where the answer goes. A file appears whole or not at all, in the way of the library's base/draft.h. */
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A name has 255 bytes at most, and the ending needs some. */
enum { LONGEST_STEM = 200, MOST_TRIES = 1000 };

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

static void remove_draft(cli_output *output) {
    if (output->temporary_path)
        unlink(output->temporary_path);
    unfinished_path = NULL;
    free(output->temporary_path);
    output->temporary_path = NULL;
}

/* A name may be taken: by a process that was killed, or by one with the same id on another host. */
static int create_draft(cli_output *output) {
    const char *path = output->final_path;
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    int stem = (int)(name - path) + (int)strnlen(name, LONGEST_STEM);
    for (int tries = 0; tries < MOST_TRIES && (!tries || errno == EEXIST); tries++) {
        char *temporary;
        if (asprintf(&temporary, "%.*s.%d.%d.part", stem, path, (int)getpid(), tries) < 0)
            return -1;
        int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, output->mode);
        if (file >= 0) {
            unfinished_path = output->temporary_path = temporary;
            return file;
        }
        free(temporary);
    }
    return -1;
}

/* Signals wait until their handler knows of the file. */
static bool open_draft(cli_output *output) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int file = create_draft(output);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    output->file = file < 0 ? NULL : fdopen(file, "w");
    if (!output->file && file >= 0)
        close(file);
    return output->file;
}

/* The draft is only tried here, and made when there is something to write. Until then it would pass for an
 * input, if it lies in a folder of traces. */
static bool try_draft(cli_output *output) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (signal(signals[i], remove_and_end) == SIG_IGN)
            signal(signals[i], SIG_IGN);
    if (!open_draft(output))
        return false;
    fclose(output->file);
    output->file = NULL;
    remove_draft(output);
    return true;
}

/* A link is followed, and a device or a pipe is written as it is. */
static bool open_path(cli_output *output) {
    struct stat status;
    bool exists = !stat(output->path, &status);
    if (exists && !S_ISREG(status.st_mode)) {
        output->file = fopen(output->path, "we");
        return output->file;
    }
    output->mode = exists ? status.st_mode & 0777 : 0666;
    output->final_path = exists ? realpath(output->path, NULL) : strdup(output->path);
    return output->final_path && try_draft(output);
}

/* Standard output is not opened again, since that would lose its place in a file. */
bool cli_output_open(cli_output *output, const char *path, tl_error *error) {
    bool is_standard = !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
    *output = is_standard ? (cli_output){.file = stdout} : (cli_output){.path = path};
    return is_standard || open_path(output) || refuse(output, errno, error);
}

bool cli_output_write(void *self, const char *bytes, size_t length) {
    cli_output *output = self;
    if ((output->file || open_draft(output)) && fwrite(bytes, 1, length, output->file) == length &&
        !fflush(output->file))
        return true;
    output->failure = errno;
    return false;
}

/* A reader that has seen enough, such as head, is no failure. */
bool cli_output_close(cli_output *output, bool is_whole, tl_error *error) {
    if (is_whole && !output->file)
        cli_output_write(output, "", 0);
    if (output->file && (output->path ? fclose(output->file) : fflush(stdout) || ferror(stdout)) && is_whole)
        output->failure = errno;
    if (output->temporary_path && is_whole && !output->failure &&
        rename(output->temporary_path, output->final_path))
        output->failure = errno;
    remove_draft(output);
    free(output->final_path);
    return output->failure ? output->failure == EPIPE || refuse(output, output->failure, error) : is_whole;
}
