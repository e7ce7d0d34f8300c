/* Lets threads pass a point in a set order: turn 0, then 1, and so on. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic uint64_t current;
    atomic_uint sleepers;
    pthread_mutex_t lock;
    pthread_cond_t changed;
} tl_turns;

void tl_turns_init(tl_turns *turns);
void tl_turns_destroy(tl_turns *turns);
void tl_turns_wait(tl_turns *turns, uint64_t turn);
/* Ends the current turn. */
void tl_turns_pass(tl_turns *turns);
