/* Padded copies of text that never move and are freed together. A zeroed arena is ready. */
#pragma once

#include "base/bytes.h"

typedef struct tl_arena_block tl_arena_block;

typedef struct {
    tl_arena_block *newest;
    size_t used;
    bool failed; /* stays set */
} tl_arena;

/* The copy has a terminator, which is not counted. It is empty, and `failed` is set, without memory. */
tl_slice tl_arena_copy(tl_arena *arena, tl_slice text);
/* Forgets the contents, and keeps one block for reuse. */
void tl_arena_clear(tl_arena *arena);
void tl_arena_free(tl_arena *arena);
