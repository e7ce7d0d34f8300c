/* Helper threads, from the pool of the call that this thread serves. Help is only offered: in a busy pool
 * a task starts late or never, so its owner must be able to do all the work itself. */
#pragma once

#include "base/call.h"

enum { TL_MOST_THREADS = 1024 };

/* A zeroed task is idle. All members are the pool's. */
typedef struct tl_task {
    void *(*run)(void *context);
    void *context;
    tl_call *call;
    enum { TL_TASK_IDLE, TL_TASK_QUEUED, TL_TASK_RUNNING, TL_TASK_RUNNING_AND_DUE } state;
    struct tl_task *next;
} tl_task;

/* A task that is running runs again afterwards. */
void tl_task_offer(tl_task *task, void *(*run)(void *context), void *context);
/* Takes it back if it has not started, and else waits for its end. */
void tl_task_finish(tl_task *task);

/* Another owner, who also calls tl_runtime_free. */
tl_runtime *tl_runtime_share(tl_runtime *runtime);
