/* A slot that is not in the processor's caches costs as much as parsing an event. Most large maps have keys
 * that were handed out by a counter: ids of strings, threads or windows. Each run of such keys shares a hash
 * and takes neighbouring slots, so that one miss serves many. */
#include "base/map.h"

#include "base/shortage.h"

#include <stdlib.h>

enum { RUN = 64, LARGE_MAP = 1 << 14, SAMPLED_KEYS = 256, AHEAD = 16 };

tl_map tl_map_make(size_t key_words, size_t value_size) {
    return (tl_map){.key_words = key_words, .entry_words = key_words + (value_size + 7) / 8};
}

void tl_map_free(tl_map *map) {
    free(map->entries);
    free(map->slots);
    *map = (tl_map){.key_words = map->key_words, .entry_words = map->entry_words};
}

static uint64_t hash_of(const tl_map *map, const uint64_t *key) {
    uint64_t hash = 0;
    if (!map->counter) {
        for (size_t i = 0; i < map->key_words; i++)
            hash = tl_hash_mix(hash, key[i]);
        return hash;
    }
    for (size_t i = 0; i < map->key_words; i++)
        hash = tl_hash_mix(hash, i + 1 == map->counter ? key[i] / RUN : key[i]);
    /* One more round, since runs that start at even distances would collide as wholes. */
    return tl_hash_mix(hash, 0) + key[map->counter - 1] % RUN;
}

/* A probe leaps over a run. An odd step reaches every slot. */
static size_t next_slot(const tl_map *map, size_t slot) {
    return (slot + (map->counter ? RUN + 1 : 1)) & map->slot_mask;
}

/* The word in which most of the latest keys lie close to the one before, if that is common. */
static size_t find_counter(const tl_map *map) {
    size_t counter = 0;
    size_t most = SAMPLED_KEYS / 8;
    for (size_t word = 0; map->count >= LARGE_MAP && word < map->key_words; word++) {
        size_t steps = 0;
        for (size_t i = map->count - SAMPLED_KEYS; i < map->count; i++) {
            uint64_t change = tl_map_key(map, i)[word] ^ tl_map_key(map, i - 1)[word];
            steps += change && change < RUN;
        }
        counter = steps > most ? word + 1 : counter;
        most = TL_MAX(most, steps);
    }
    return counter;
}

/* A slot holds its entry's index + 1 under `slot_mask`, and bits of the hash above. So a probe seldom reads
 * another key's entry, which in a large map is a miss of the cache. */
static uint32_t tag_of(const tl_map *map, uint64_t hash) {
    return (uint32_t)((hash >> 32) & ~map->slot_mask);
}

static size_t index_at(const tl_map *map, size_t slot) {
    return (map->slots[slot] & map->slot_mask) - 1;
}

static void fill_slot(tl_map *map, size_t slot, uint64_t hash, size_t index) {
    map->slots[slot] = tag_of(map, hash) | (uint32_t)(index + 1);
}

static bool same_key(const tl_map *map, const uint64_t *a, const uint64_t *b) {
    uint64_t difference = 0;
    for (size_t i = 0; i < map->key_words; i++)
        difference |= a[i] ^ b[i];
    return !difference;
}

/* The slot that holds the key, or the empty one where it belongs. */
static size_t probe(const tl_map *map, const uint64_t *key, uint64_t hash) {
    size_t slot = hash & map->slot_mask;
    while (map->slots[slot] && ((map->slots[slot] ^ tag_of(map, hash)) > map->slot_mask ||
                                !same_key(map, tl_map_key(map, index_at(map, slot)), key)))
        slot = next_slot(map, slot);
    return slot;
}

/* Gives a slot to an entry that has none. */
static void place(tl_map *map, size_t index) {
    uint64_t hash = hash_of(map, tl_map_key(map, index));
    size_t slot = hash & map->slot_mask;
    while (map->slots[slot])
        slot = next_slot(map, slot);
    fill_slot(map, slot, hash, index);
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
    map->counter = find_counter(map);
    for (size_t i = 0; i < map->count; i++) {
        if (map->count >= LARGE_MAP && i + AHEAD < map->count)
            __builtin_prefetch(&slots[hash_of(map, tl_map_key(map, i + AHEAD)) & map->slot_mask]);
        place(map, i);
    }
    return true;
}

void *tl_map_find(const tl_map *map, const uint64_t *key) {
    if (!map->count)
        return NULL;
    size_t slot = probe(map, key, hash_of(map, key));
    return map->slots[slot] ? tl_map_value(map, index_at(map, slot)) : NULL;
}

void *tl_map_put(tl_map *map, const uint64_t *key) {
    void *value = tl_map_find(map, key);
    if (value)
        return value;
    if (map->count == map->capacity && !grow(map)) {
        tl_note_shortage();
        return NULL;
    }
    uint64_t *entry = tl_map_key(map, map->count);
    memset(entry, 0, map->entry_words * sizeof *entry);
    memcpy(entry, key, map->key_words * sizeof *entry);
    place(map, map->count);
    return tl_map_value(map, map->count++);
}

/* Those that follow are placed again, so that no probe stops early at the hole. */
static void clear_slot(tl_map *map, size_t hole) {
    map->slots[hole] = 0;
    for (size_t slot = next_slot(map, hole); map->slots[slot]; slot = next_slot(map, slot)) {
        size_t index = index_at(map, slot);
        map->slots[slot] = 0;
        place(map, index);
    }
}

void tl_map_remove(tl_map *map, const uint64_t *key) {
    if (!map->count)
        return;
    size_t slot = probe(map, key, hash_of(map, key));
    if (!map->slots[slot])
        return;
    size_t index = index_at(map, slot);
    clear_slot(map, slot);
    const uint64_t *last = tl_map_key(map, --map->count);
    if (index != map->count) {
        uint64_t hash = hash_of(map, last);
        fill_slot(map, probe(map, last, hash), hash, index);
        memcpy(tl_map_key(map, index), last, map->entry_words * sizeof *last);
    }
}
