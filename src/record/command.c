#include "record/command.h"

#include "record/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

/* Saving takes a twentieth of the time at most. */
enum { LEAST_PAUSE_NS = 500000000, PAUSE_PER_SAVE = 20 };

static atomic_int session = TL_NO_SESSION;
static char *list_path;
static bool is_saving; /* under rec_lock */
static atomic_bool has_told_start;

int tl_session_of_command(void) {
    return session;
}

void rec_command_tell(char kind, const char *text) {
    int file = list_path ? open(list_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    sigset_t before = rec_hold_write_signals();
    /* One call, so that the notes of processes do not mix. A failure has nowhere to be told. */
    (void)!writev(file, (struct iovec[]){{&kind, 1}, {(char *)text, strlen(text) + 1}}, 2);
    rec_discard_write_signals(&before);
    close(file);
}

/* It ends with the last thread that records, since it must not keep the process alive. */
static void *save_repeatedly(void *unused) {
    int64_t pause = LEAST_PAUSE_NS;
    for (bool goes_on = true; goes_on;) {
        nanosleep(&(struct timespec){pause / 1000000000, pause % 1000000000}, NULL);
        rec_lock();
        goes_on = is_saving = rec_has_threads();
        rec_unlock();
        int64_t began = tl_record_now();
        goes_on &= rec_save(session);
        pause = TL_MAX(LEAST_PAUSE_NS, (tl_record_now() - began) * PAUSE_PER_SAVE);
    }
    return unused;
}

void rec_command_keep_saving(void) {
    if (is_saving || !rec_session_find(session, NULL))
        return;
    if (!atomic_exchange(&has_told_start, true))
        rec_command_tell(REC_TELLS_START, "");
    /* The program's signals are for its own threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    is_saving = !pthread_create(&thread, NULL, save_repeatedly, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (is_saving)
        pthread_detach(thread);
}

void rec_command_after_fork(void) {
    is_saving = false;
    has_told_start = false;
}

void rec_command_conclude(const char *lost) {
    if (*lost)
        rec_command_tell(REC_TELLS_LOSS, lost);
    if (has_told_start)
        rec_command_tell(REC_TELLS_END, "");
}

void *rec_function_of_first_copy(const char *name) {
    void *first = dlopen(REC_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    void *function = first ? dlsym(first, name) : NULL;
    Dl_info its;
    Dl_info ours;
    bool is_other =
        function && dladdr(function, &its) && dladdr(&list_path, &ours) && its.dli_fbase != ours.dli_fbase;
    if (first)
        dlclose(first);
    return is_other ? function : NULL;
}

static void finalize(void) {
    tl_session_finalize(session, NULL, NULL);
}

__attribute__((constructor)) static void open_session(void) {
    tl_session_options options = TL_SIZED(tl_session_options);
    options.name = secure_getenv(REC_ENV_NAME);
    const char *list = secure_getenv(REC_ENV_LIST);
    if (!options.name || !list || rec_function_of_first_copy("tl_session_start"))
        return;
    list_path = strdup(list);
    options.data = getenv(REC_ENV_DATA);
    options.mode = getenv(REC_ENV_MODE);
    options.context = getenv(REC_ENV_CONTEXT);
    tl_error error;
    session = rec_session_start(&options, true, &error);
    rec_lock_files();
    rec_lock();
    rec_session *opened = rec_session_find(session, NULL);
    bool ok = opened &&
              rec_format_choose(&opened->settings, getenv(REC_ENV_FORMAT), &opened->settings.format, &error);
    rec_unlock();
    rec_unlock_files();
    if (!ok)
        rec_command_tell(REC_TELLS_LOSS, error.message);
    atexit(finalize);
}

/* The CUDA driver calls this as it starts, if CUDA_INJECTION64_PATH names the library. So the back end is
 * loaded only into the processes that use CUDA. */
TL_API int InitializeInjection(void);

int InitializeInjection(void) {
    int (*first)(void) = (int (*)(void))rec_function_of_first_copy("InitializeInjection");
    if (first)
        return first();
    if (session != TL_NO_SESSION)
        rec_session_attach_backend(session, REC_CUPTI, secure_getenv(REC_ENV_CUPTI));
    return 1;
}
