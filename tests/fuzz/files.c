#include "harness.h"

#include "base/system.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char seeds_folder[PATH_MAX];
static char scratch[PATH_MAX];

void fuzz_require(bool condition, const char *format, ...) {
    if (condition)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void fuzz_remove(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void remove_scratch(void) {
    fuzz_remove(scratch);
}

void fuzz_set_up(const char *seeds) {
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/tracelode-fuzz-XXXXXX", temporary ? temporary : "/tmp");
    fuzz_require(realpath(seeds, seeds_folder), "there is no folder %s", seeds);
    fuzz_require(mkdtemp(scratch) && !chdir(scratch) && !atexit(remove_scratch), "cannot make %s", scratch);
    setenv("XDG_CACHE_HOME", scratch, true);
    setenv("TZ", "UTC", true);
}

const char *fuzz_fixture(const char *kind, size_t number) {
    static char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/fixtures/%s/%zu", seeds_folder, kind, number);
    fuzz_require(!access(path, R_OK), "there is no %s", path);
    return path;
}

void fuzz_write(const char *path, tl_slice bytes) {
    char folder[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    fuzz_require(file >= 0 && write(file, bytes.data, bytes.length) == (ssize_t)bytes.length && !close(file),
                 "cannot write %s", path);
}

void fuzz_read(const char *path, tl_buffer *out) {
    struct stat status = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    fuzz_require(file >= 0 && !fstat(file, &status), "cannot read %s", path);
    out->length = 0;
    char *room = tl_buffer_room(out, (size_t)status.st_size);
    fuzz_require(room, "out of memory");
    out->length = tl_read_at(file, room, (size_t)status.st_size, 0);
    close(file);
}
