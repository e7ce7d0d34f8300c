/* Numbers distinct texts from 0, for one thread. Unlike a pool, it can be emptied. A zeroed one is ready. */
#pragma once

#include "base/buffer.h"

#define TL_NO_WORD UINT32_MAX

typedef struct {
    size_t offset;
    uint32_t length;
    uint32_t tag; /* part of the key, beside the text */
} tl_word;

typedef struct {
    tl_buffer text;
    TL_ARRAY(tl_word) words;
    uint64_t *slots; /* half a hash, and below it a number plus 1 */
    size_t slot_count;
} tl_dictionary;

/* A new word's number is the count before. TL_NO_WORD without memory. */
uint32_t tl_dictionary_add(tl_dictionary *dictionary, tl_slice text, uint32_t tag);
/* The same in two steps, so that several words wait for memory at once. The first gives the hash. */
uint32_t tl_dictionary_expect(const tl_dictionary *dictionary, tl_slice text, uint32_t tag);
uint32_t tl_dictionary_add_expected(tl_dictionary *dictionary, tl_slice text, uint32_t tag, uint32_t hash);
void tl_dictionary_clear(tl_dictionary *dictionary);
void tl_dictionary_free(tl_dictionary *dictionary);

/* Padded, and valid until the next word is added. */
static inline tl_slice tl_dictionary_text(const tl_dictionary *dictionary, size_t number) {
    tl_word word = dictionary->words.items[number];
    return (tl_slice){dictionary->text.data + word.offset, word.length};
}
