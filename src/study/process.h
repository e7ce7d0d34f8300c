/* Shells that tracelode starts. Each leads a session, so that it outlives tracelode and its terminal. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

/* Runs `sh -e -c SCRIPT`. A stream of -1 is /dev/null. Returns 0 on failure. */
pid_t study_spawn(const char *script, const int streams[3], tl_error *error);
/* False while it lives. `*status` is as the shell's: 128 and the number for a signal. */
bool study_reap(pid_t child, int *status);
/* Ends its process group and reaps it: with SIGTERM, and with SIGKILL for what is left after a time. */
void study_stop(pid_t child, int seconds);
/* Whether a process holds the lock on that file. */
bool study_is_locked(const char *path);
