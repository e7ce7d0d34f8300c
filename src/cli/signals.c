#include "cli/cli.h"

#include <signal.h>

static volatile sig_atomic_t deferred;

static void defer(int number) {
    deferred = number;
}

static bool goes_on(void *context, uint64_t done_bytes, uint64_t total_bytes) {
    (void)context;
    (void)done_bytes;
    (void)total_bytes;
    return !deferred;
}

void cli_defer_signals(tl_query *query) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    /* What nohup has set aside stays so. */
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (signal(signals[i], defer) == SIG_IGN)
            signal(signals[i], SIG_IGN);
    /* Children's exit statuses are lost where a parent has left this ignored. */
    signal(SIGCHLD, SIG_DFL);
    tl_query_on_progress(query, goes_on, NULL);
}

/* A shell leaves its loop only if the program died of the signal. */
void cli_raise_deferred(void) {
    if (!deferred)
        return;
    signal(deferred, SIG_DFL);
    raise(deferred);
}
