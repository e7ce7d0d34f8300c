#include "base/turns.h"

#include "base/call.h"
#include "base/system.h"

#include <sched.h>

/* Most waits are shorter than a chunk's work, and waking from sleep takes a good part of that. */
enum { SPIN_NS = 300000 };

void tl_turns_init(tl_turns *turns) {
    atomic_init(&turns->current, 0);
    atomic_init(&turns->sleepers, 0);
    pthread_mutex_init(&turns->lock, NULL);
    pthread_cond_init(&turns->changed, NULL);
}

void tl_turns_destroy(tl_turns *turns) {
    pthread_mutex_destroy(&turns->lock);
    pthread_cond_destroy(&turns->changed);
}

void tl_turns_wait(tl_turns *turns, uint64_t turn) {
    if (turns->current == turn)
        return;
    /* Only the next in line spins. It yields, in case the holder of the turn wants this processor. */
    int64_t deadline = tl_monotonic_ns() + SPIN_NS;
    while (turns->current + 1 == turn && tl_monotonic_ns() < deadline) {
        for (int i = 0; i < 32 && turns->current != turn; i++)
            tl_cpu_relax();
        if (turns->current != turn)
            sched_yield();
    }
    if (turns->current == turn)
        return;
    pthread_mutex_lock(&turns->lock);
    turns->sleepers++;
    while (turns->current != turn)
        if (!tl_wait_briefly(&turns->changed, &turns->lock)) {
            /* The holder may wait for a silent pipe, and only the caller's thread hears of a cancel. */
            pthread_mutex_unlock(&turns->lock);
            tl_may_go_on(&(tl_error){0});
            pthread_mutex_lock(&turns->lock);
        }
    turns->sleepers--;
    pthread_mutex_unlock(&turns->lock);
}

void tl_turns_pass(tl_turns *turns) {
    turns->current++;
    if (turns->sleepers) {
        pthread_mutex_lock(&turns->lock);
        pthread_cond_broadcast(&turns->changed);
        pthread_mutex_unlock(&turns->lock);
    }
}
