#include "base/map.h"

#include <stdlib.h>

tl_map tl_map_make(size_t key_words, size_t value_size) {
    return (tl_map){.key_words = key_words, .entry_words = key_words + (value_size + 7) / 8};
}

void tl_map_free(tl_map *map) {
    free(map->entries);
    free(map->slots);
    *map = (tl_map){.key_words = map->key_words, .entry_words = map->entry_words};
}

static size_t home_slot(const tl_map *map, const uint64_t *key) {
    uint64_t hash = 0;
    for (size_t i = 0; i < map->key_words; i++)
        hash = tl_hash_mix(hash, key[i]);
    return hash & map->slot_mask;
}

static bool same_key(const tl_map *map, const uint64_t *a, const uint64_t *b) {
    uint64_t difference = 0;
    for (size_t i = 0; i < map->key_words; i++)
        difference |= a[i] ^ b[i];
    return !difference;
}

/* The slot that holds the key, or the empty one where it belongs. */
static size_t probe(const tl_map *map, const uint64_t *key) {
    size_t slot = home_slot(map, key);
    while (map->slots[slot] && !same_key(map, tl_map_key(map, map->slots[slot] - 1), key))
        slot = (slot + 1) & map->slot_mask;
    return slot;
}

static bool grow(tl_map *map) {
    size_t capacity = map->capacity ? map->capacity * 2 : 4;
    if (capacity > UINT32_MAX / 2)
        return false;
    uint64_t *entries = realloc(map->entries, capacity * map->entry_words * sizeof *entries);
    if (!entries)
        return false;
    map->entries = entries;
    uint32_t *slots = calloc(capacity * 2, sizeof *slots);
    if (!slots)
        return false;
    free(map->slots);
    map->slots = slots;
    map->capacity = capacity;
    map->slot_mask = capacity * 2 - 1;
    for (size_t i = 0; i < map->count; i++) {
        size_t slot = home_slot(map, tl_map_key(map, i));
        while (slots[slot])
            slot = (slot + 1) & map->slot_mask;
        slots[slot] = (uint32_t)i + 1;
    }
    return true;
}

void *tl_map_find(const tl_map *map, const uint64_t *key) {
    uint32_t entry = map->count ? map->slots[probe(map, key)] : 0;
    return entry ? tl_map_value(map, entry - 1) : NULL;
}

void *tl_map_put(tl_map *map, const uint64_t *key) {
    void *value = tl_map_find(map, key);
    if (value)
        return value;
    if (map->count == map->capacity && !grow(map))
        return NULL;
    uint64_t *entry = tl_map_key(map, map->count);
    memset(entry, 0, map->entry_words * sizeof *entry);
    memcpy(entry, key, map->key_words * sizeof *entry);
    map->slots[probe(map, key)] = (uint32_t)map->count + 1;
    return tl_map_value(map, map->count++);
}

/* Later members of the run move back, so that no probe stops early at the hole. */
static void clear_slot(tl_map *map, size_t hole) {
    size_t mask = map->slot_mask;
    for (size_t slot = (hole + 1) & mask; map->slots[slot]; slot = (slot + 1) & mask) {
        size_t home = home_slot(map, tl_map_key(map, map->slots[slot] - 1));
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->slots[hole] = map->slots[slot];
            hole = slot;
        }
    }
    map->slots[hole] = 0;
}

void tl_map_remove(tl_map *map, const uint64_t *key) {
    if (!map->count)
        return;
    size_t slot = probe(map, key);
    uint32_t entry = map->slots[slot];
    if (!entry)
        return;
    clear_slot(map, slot);
    const uint64_t *last = tl_map_key(map, --map->count);
    if (entry - 1 != map->count) {
        map->slots[probe(map, last)] = entry;
        memcpy(tl_map_key(map, entry - 1), last, map->entry_words * sizeof *last);
    }
}
