/* A hash map from a fixed number of 64-bit words to a value of fixed size.
 * Entries lie side by side and can be visited by index. Adding or removing one may move the others. */
#pragma once

#include "base/bytes.h"

typedef struct {
    uint64_t *entries; /* key, then value */
    uint32_t *slots;   /* lead to entries; 0 where empty */
    size_t count, capacity, slot_mask;
    size_t key_words, entry_words;
    size_t counter; /* the word that counts up from key to key, from 1; 0 for none */
} tl_map;

/* Allocates nothing. Values are aligned to 8 bytes. */
tl_map tl_map_make(size_t key_words, size_t value_size);
/* Leaves the map empty and usable. */
void tl_map_free(tl_map *map);
void *tl_map_find(const tl_map *map, const uint64_t *key);
/* The key's value, zeroed if it is new. NULL when memory runs out. */
void *tl_map_put(tl_map *map, const uint64_t *key);
void tl_map_remove(tl_map *map, const uint64_t *key);

static inline uint64_t *tl_map_key(const tl_map *map, size_t index) {
    return map->entries + index * map->entry_words;
}

static inline void *tl_map_value(const tl_map *map, size_t index) {
    return tl_map_key(map, index) + map->key_words;
}

static inline size_t tl_map_index(const tl_map *map, const void *value) {
    return (size_t)((const uint64_t *)value - map->key_words - map->entries) / map->entry_words;
}
