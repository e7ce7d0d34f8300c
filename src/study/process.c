#include "study/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Before glibc 2.26, a process group has to do. */
#ifndef POSIX_SPAWN_SETSID
#define POSIX_SPAWN_SETSID POSIX_SPAWN_SETPGROUP
#endif

/* This and the next return an errno, or 0. */
static int spawn_with(posix_spawnattr_t *attributes, posix_spawn_file_actions_t *actions, const char *script,
                      const int streams[3], pid_t *child) {
    /* The host may ignore or block signals, which a child would inherit. */
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    int failure = posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
                                                           POSIX_SPAWN_SETSIGDEF);
    for (int i = 0; i < 3 && !failure; i++)
        failure = streams[i] < 0 ? posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0)
                                 : posix_spawn_file_actions_adddup2(actions, streams[i], i);
    char *const words[] = {"sh", "-e", "-c", (char *)script, NULL};
    return failure ? failure : posix_spawn(child, "/bin/sh", actions, attributes, words, environ);
}

static int spawn(const char *script, const int streams[3], pid_t *child) {
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    int failure = posix_spawnattr_init(&attributes);
    if (failure)
        return failure;
    failure = posix_spawn_file_actions_init(&actions);
    if (!failure) {
        failure = spawn_with(&attributes, &actions, script, streams, child);
        posix_spawn_file_actions_destroy(&actions);
    }
    posix_spawnattr_destroy(&attributes);
    return failure;
}

pid_t study_spawn(const char *script, const int streams[3], tl_error *error) {
    pid_t child = 0;
    int failure = spawn(script, streams, &child);
    if (failure)
        tl_error_set(error, TL_ERROR_SYSTEM, "cannot start /bin/sh: %s", strerror(failure));
    return failure ? 0 : child;
}

bool study_reap(pid_t child, int *status) {
    /* This stays 0 if the host reaps children itself. */
    int raw = 0;
    if (!waitpid(child, &raw, WNOHANG))
        return false;
    *status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    return true;
}

/* mpirun needs the time to end its ranks, which lie outside the group. */
void study_stop(pid_t child, int seconds) {
    kill(-child, SIGTERM);
    bool is_reaped = false;
    for (int tick = 0; tick < seconds * 50; tick++) {
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
        is_reaped = is_reaped || waitpid(child, NULL, WNOHANG);
        if (is_reaped && kill(-child, 0))
            return;
    }
    kill(-child, SIGKILL);
    while (!is_reaped && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
}

bool study_is_locked(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_locked = flock(file, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
    close(file);
    return is_locked;
}
