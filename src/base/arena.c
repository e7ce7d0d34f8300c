#include "base/arena.h"

#include "base/shortage.h"

#include <stdlib.h>

enum { FIRST_BLOCK = 512, LARGEST_BLOCK = 256 << 10 };

struct tl_arena_block {
    tl_arena_block *older;
    size_t capacity;
    char bytes[];
};

static bool add_block(tl_arena *arena, size_t needed) {
    size_t capacity = arena->newest ? TL_MIN(arena->newest->capacity * 2, LARGEST_BLOCK) : FIRST_BLOCK;
    capacity = TL_MAX(capacity, needed);
    tl_arena_block *block = malloc(sizeof *block + capacity + TL_PADDING);
    if (!block)
        return false;
    block->older = arena->newest;
    block->capacity = capacity;
    arena->newest = block;
    arena->used = 0;
    return true;
}

tl_slice tl_arena_copy(tl_arena *arena, tl_slice text) {
    static const char nothing[TL_PADDING];
    size_t needed = text.length + 1;
    if ((!arena->newest || arena->newest->capacity - arena->used < needed) && !add_block(arena, needed)) {
        arena->failed = true;
        tl_note_shortage();
        return (tl_slice){nothing, 0};
    }
    char *copy = arena->newest->bytes + arena->used;
    if (text.length)
        memcpy(copy, text.data, text.length);
    copy[text.length] = '\0';
    arena->used += needed;
    return (tl_slice){copy, text.length};
}

static void free_blocks(tl_arena_block *block) {
    while (block) {
        tl_arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void tl_arena_clear(tl_arena *arena) {
    if (arena->newest) {
        free_blocks(arena->newest->older);
        arena->newest->older = NULL;
    }
    arena->used = 0;
}

void tl_arena_free(tl_arena *arena) {
    free_blocks(arena->newest);
    *arena = (tl_arena){0};
}
