/* Growable bytes and arrays. A zeroed one is empty and ready. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Padded bytes. A failed allocation drops the write and sets `failed`, which stays set: write freely,
 * and check once. */
typedef struct {
    char *data;
    size_t length, capacity;
    bool failed;
} tl_buffer;

bool tl_buffer_grow(tl_buffer *buffer, size_t more);
void tl_buffer_free(tl_buffer *buffer);
void tl_buffer_printf(tl_buffer *buffer, const char *format, ...) TL_PRINTF(2);

/* Removes the first `count` bytes. */
void tl_buffer_drop(tl_buffer *buffer, size_t count);
/* The contents with a terminator, which is not counted; "" after a failure. */
const char *tl_buffer_string(tl_buffer *buffer);

/* Room for `more` bytes at the end, or NULL. The caller adds what it used to `length`. */
static inline char *tl_buffer_room(tl_buffer *buffer, size_t more) {
    if (TL_UNLIKELY(buffer->capacity - buffer->length <= more) && !tl_buffer_grow(buffer, more))
        return NULL;
    return buffer->data + buffer->length;
}

static inline void tl_buffer_add(tl_buffer *buffer, tl_slice bytes) {
    char *room = tl_buffer_room(buffer, bytes.length);
    if (room && bytes.data) {
        memcpy(room, bytes.data, bytes.length);
        buffer->length += bytes.length;
    }
}

static inline void tl_buffer_add_string(tl_buffer *buffer, const char *text) {
    tl_buffer_add(buffer, tl_slice_of(text));
}

static inline void tl_buffer_add_char(tl_buffer *buffer, char c) {
    tl_buffer_add(buffer, (tl_slice){&c, 1});
}

static inline void tl_buffer_repeat(tl_buffer *buffer, const char *text, size_t times) {
    for (size_t i = 0; i < times; i++)
        tl_buffer_add_string(buffer, text);
}

static inline tl_slice tl_buffer_slice(const tl_buffer *buffer) {
    return (tl_slice){buffer->data, buffer->length};
}

#define TL_ARRAY(type)                                                                                       \
    struct {                                                                                                 \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                                \
        size_t count, capacity;                                                                              \
    }

/* `items` is the address of the array's pointer. */
bool tl_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

#define tl_array_reserve(array, needed)                                                                      \
    ((needed) <= (array)->capacity ||                                                                        \
     tl_array_grow(&(array)->items, &(array)->capacity, (needed), sizeof *(array)->items))

/* False when memory runs out. */
#define tl_array_push(array, ...)                                                                            \
    (tl_array_reserve(array, (array)->count + 1) ? ((array)->items[(array)->count++] = (__VA_ARGS__), true)  \
                                                 : false)
