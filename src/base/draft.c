#include "base/draft.h"

#include "base/path.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A name has 255 bytes at most, and the ending needs some. */
enum { LONGEST_STEM = 200, MOST_TRIES = 1000 };

bool tl_write_failure(const char *path, tl_error *error) {
    int reason = errno;
    tl_error_set(error, TL_ERROR_SYSTEM, "cannot write %s: %s", path, strerror(reason));
    errno = reason;
    return false;
}

/* A name may be taken: by a process that was killed, or by one with the same id on another host. */
bool tl_draft_open(tl_draft *draft, const char *path, mode_t mode, tl_error *error) {
    static atomic_uint drafts;
    *draft = (tl_draft){.path = strdup(path), .file = -1};
    const char *name = tl_path_name(path);
    int stem = (int)(name - path) + (int)strnlen(name, LONGEST_STEM);
    for (int tries = 0; tries < MOST_TRIES && (!tries || errno == EEXIST); tries++) {
        char *temporary;
        if (!draft->path || asprintf(&temporary, "%.*s.%d.%u.part", stem, path, (int)getpid(), drafts++) < 0)
            return tl_out_of_memory(error);
        draft->file = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (draft->file >= 0) {
            draft->temporary = temporary;
            return true;
        }
        tl_write_failure(path, error);
        free(temporary);
    }
    return false;
}

bool tl_draft_write(tl_draft *draft, tl_slice bytes, tl_error *error) {
    return tl_write_all(draft->file, bytes) || tl_write_failure(draft->path, error);
}

bool tl_draft_sync(tl_draft *draft, tl_error *error) {
    return !fsync(draft->file) || tl_write_failure(draft->path, error);
}

/* A network file system may tell of a full disk only here. */
bool tl_draft_close(tl_draft *draft, tl_error *error) {
    int file = draft->file;
    draft->file = -1;
    return file < 0 || !close(file) || tl_write_failure(draft->path, error);
}

static void forget_temporary(tl_draft *draft) {
    free(draft->temporary);
    draft->temporary = NULL;
}

bool tl_draft_publish(tl_draft *draft, tl_error *error) {
    if (!tl_draft_close(draft, error))
        return false;
    if (rename(draft->temporary, draft->path))
        return tl_write_failure(draft->path, error);
    forget_temporary(draft);
    return true;
}

/* link fails if the name is taken. Without hard links, an empty file claims the name. */
bool tl_draft_publish_new(tl_draft *draft, tl_error *error) {
    if (!tl_draft_close(draft, error))
        return false;
    if (!link(draft->temporary, draft->path)) {
        unlink(draft->temporary);
        forget_temporary(draft);
        return true;
    }
    int claim = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (claim < 0)
        return tl_write_failure(draft->path, error);
    close(claim);
    if (tl_draft_publish(draft, error))
        return true;
    unlink(draft->path);
    return false;
}

void tl_draft_free(tl_draft *draft) {
    if (draft->temporary && draft->file >= 0)
        close(draft->file);
    if (draft->temporary)
        unlink(draft->temporary);
    free(draft->temporary);
    free(draft->path);
    *draft = (tl_draft){0};
}
