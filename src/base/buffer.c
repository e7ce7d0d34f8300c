#include "base/buffer.h"

#include "base/shortage.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A buffer that starts large is for reading files. malloc would put it 16 bytes into a page, and AMD's
 * processors copy six times slower to just past the offset that they copy from. */
static char *resize(char *data, size_t size) {
    enum { PAGE = 4096, LARGE = 16 * PAGE };
    void *fresh;
    if (data || size < LARGE)
        return realloc(data, size);
    return posix_memalign(&fresh, PAGE, size) ? NULL : fresh;
}

bool tl_buffer_grow(tl_buffer *buffer, size_t more) {
    size_t capacity = TL_MAX(buffer->length + more + 1, buffer->capacity + buffer->capacity / 2 + 64);
    char *data = more < SIZE_MAX / 4 ? resize(buffer->data, capacity + TL_PADDING) : NULL;
    if (!data) {
        buffer->failed = true;
        tl_note_shortage();
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void tl_buffer_free(tl_buffer *buffer) {
    free(buffer->data);
    *buffer = (tl_buffer){0};
}

void tl_buffer_printf(tl_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = tl_buffer_room(buffer, length);
    if (!room)
        return;
    va_start(arguments, format);
    vsnprintf(room, length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}

void tl_buffer_drop(tl_buffer *buffer, size_t count) {
    if (!count)
        return;
    buffer->length -= count;
    memmove(buffer->data, buffer->data + count, buffer->length);
}

const char *tl_buffer_string(tl_buffer *buffer) {
    char *room = tl_buffer_room(buffer, 0);
    if (!room || buffer->failed)
        return "";
    *room = '\0';
    return buffer->data;
}

bool tl_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    size_t count = TL_MAX(needed, *capacity + *capacity / 2 + 2);
    void *data;
    memcpy(&data, items, sizeof data);
    data = count <= SIZE_MAX / item_size ? realloc(data, count * item_size) : NULL;
    if (!data) {
        tl_note_shortage();
        return false;
    }
    memcpy(items, &data, sizeof data);
    *capacity = count;
    return true;
}
