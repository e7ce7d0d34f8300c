/* A file that appears whole or not at all: it is written as PATH.PID.N.part, and then renamed.
 * Any number of threads and processes may draft one path. The last to publish wins. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <sys/types.h>

/* A zeroed draft can be freed. Errors name `path`. */
typedef struct {
    char *path;
    char *temporary; /* NULL once published */
    int file;        /* can be read too; -1 once closed */
} tl_draft;

/* Free it also after a failure. The umask applies to `mode`. */
bool tl_draft_open(tl_draft *draft, const char *path, mode_t mode, tl_error *error);
bool tl_draft_write(tl_draft *draft, tl_slice bytes, tl_error *error);
/* Waits until the bytes would outlast a crash of the machine. */
bool tl_draft_sync(tl_draft *draft, tl_error *error);
/* Optional: frees the descriptor of a draft that waits to be published. */
bool tl_draft_close(tl_draft *draft, tl_error *error);
/* Replaces whatever has the name. */
bool tl_draft_publish(tl_draft *draft, tl_error *error);
/* Fails, with errno at EEXIST, if anything has the name. */
bool tl_draft_publish_new(tl_draft *draft, tl_error *error);
/* Removes the file, unless it was published. */
void tl_draft_free(tl_draft *draft);

/* Sets "cannot write PATH: " and errno's text, and keeps errno. It is false. */
bool tl_write_failure(const char *path, tl_error *error);
