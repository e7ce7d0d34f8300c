#include "base/dictionary.h"

#include <stdlib.h>

enum { FEWEST_SLOTS = 64 };

static bool grow(tl_dictionary *d) {
    size_t count = TL_MAX(d->slot_count * 2, FEWEST_SLOTS);
    uint64_t *slots = count < UINT32_MAX ? calloc(count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (size_t i = 0; i < d->slot_count; i++) {
        size_t at = d->slots[i] >> 32 & (count - 1);
        while (d->slots[i] && slots[at])
            at = (at + 1) & (count - 1);
        slots[at] |= d->slots[i];
    }
    free(d->slots);
    d->slots = slots;
    d->slot_count = count;
    return true;
}

/* Two words a step, and the last ones overlap, since short texts are many. */
static uint64_t hash_of(tl_slice text, uint32_t tag) {
    if (text.length < 16)
        return tl_hash_mix(tl_hash_slice(text), tag);
    uint64_t even = text.length;
    uint64_t odd = tag;
    for (size_t at = 0; at + 16 < text.length; at += 16) {
        even = tl_hash_mix(even, tl_load64(text.data + at));
        odd = tl_hash_mix(odd, tl_load64(text.data + at + 8));
    }
    const char *end = tl_slice_end(text);
    return tl_hash_mix(tl_hash_mix(even, tl_load64(end - 16)) * 3, tl_hash_mix(odd, tl_load64(end - 8)));
}

uint32_t tl_dictionary_expect(const tl_dictionary *d, tl_slice text, uint32_t tag) {
    uint32_t hash = (uint32_t)(hash_of(text, tag) >> 32);
    if (d->slots)
        __builtin_prefetch(&d->slots[hash & (d->slot_count - 1)]);
    return hash;
}

uint32_t tl_dictionary_add(tl_dictionary *d, tl_slice text, uint32_t tag) {
    return tl_dictionary_add_expected(d, text, tag, tl_dictionary_expect(d, text, tag));
}

uint32_t tl_dictionary_add_expected(tl_dictionary *d, tl_slice text, uint32_t tag, uint32_t hash) {
    if (TL_UNLIKELY(d->words.count * 2 >= d->slot_count) && !grow(d))
        return TL_NO_WORD;
    size_t at = hash & (d->slot_count - 1);
    for (; d->slots[at]; at = (at + 1) & (d->slot_count - 1)) {
        uint32_t number = (uint32_t)d->slots[at] - 1;
        if (d->slots[at] >> 32 == hash && d->words.items[number].tag == tag &&
            tl_slice_equal(tl_dictionary_text(d, number), text))
            return number;
    }
    tl_word word = {d->text.length, (uint32_t)text.length, tag};
    tl_buffer_add(&d->text, text);
    if (d->text.failed || text.length > UINT32_MAX || !tl_array_push(&d->words, word))
        return TL_NO_WORD;
    d->slots[at] = (uint64_t)hash << 32 | d->words.count;
    return (uint32_t)d->words.count - 1;
}

/* Slots that a larger use left would make each small one slow. */
void tl_dictionary_clear(tl_dictionary *d) {
    if (d->slot_count > FEWEST_SLOTS + 16 * d->words.count) {
        free(d->slots);
        d->slots = NULL;
        d->slot_count = 0;
    } else if (d->slots) {
        memset(d->slots, 0, d->slot_count * sizeof *d->slots);
    }
    d->text.length = d->words.count = 0;
}

void tl_dictionary_free(tl_dictionary *d) {
    tl_buffer_free(&d->text);
    free(d->words.items);
    free(d->slots);
    *d = (tl_dictionary){0};
}
