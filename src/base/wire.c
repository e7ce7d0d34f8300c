#include "base/wire.h"

enum { LONGEST_NUMBER = 10 };

void tl_wire_add_number(tl_buffer *out, uint64_t number) {
    char *at = tl_buffer_room(out, LONGEST_NUMBER);
    if (!at)
        return;
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    out->length = (size_t)(at - out->data);
}

void tl_wire_add_signed(tl_buffer *out, int64_t number) {
    tl_wire_add_number(out, tl_zigzag(number));
}

void tl_wire_add_text(tl_buffer *out, tl_slice text) {
    tl_wire_add_number(out, text.length);
    tl_buffer_add(out, text);
}

void tl_wire_add_pooled(tl_buffer *out, const tl_pool *pool, tl_string_id id) {
    tl_slice text = tl_pool_text(pool, id);
    tl_wire_add_number(out, id ? text.length + 1 : 0);
    tl_buffer_add(out, text);
}

void tl_wire_add_bytes(tl_buffer *out, const void *bytes, size_t size) {
    tl_buffer_add(out, (tl_slice){bytes, size});
}

uint64_t tl_wire_number(tl_wire *wire) {
    uint64_t number = 0;
    for (size_t i = 0; i < TL_MIN(wire->rest.length, LONGEST_NUMBER); i++) {
        uint8_t byte = (uint8_t)wire->rest.data[i];
        number |= (uint64_t)(byte & 0x7F) << 7 * i;
        if (byte < 0x80) {
            wire->rest = tl_slice_from(wire->rest, i + 1);
            return number;
        }
    }
    wire->is_broken = true;
    return 0;
}

int64_t tl_wire_signed(tl_wire *wire) {
    return tl_unzigzag(tl_wire_number(wire));
}

uint64_t tl_wire_below(tl_wire *wire, uint64_t end) {
    uint64_t number = tl_wire_number(wire);
    wire->is_broken |= number >= end;
    return number < end ? number : 0;
}

size_t tl_wire_count(tl_wire *wire) {
    return (size_t)tl_wire_below(wire, wire->rest.length);
}

tl_slice tl_wire_take(tl_wire *wire, uint64_t size) {
    wire->is_broken |= size > wire->rest.length;
    if (!size || size > wire->rest.length)
        return TL_LITERAL("");
    tl_slice taken = {wire->rest.data, (size_t)size};
    wire->rest = tl_slice_from(wire->rest, taken.length);
    return taken;
}

tl_slice tl_wire_text(tl_wire *wire) {
    return tl_wire_take(wire, tl_wire_number(wire));
}

tl_string_id tl_wire_pooled(tl_wire *wire, tl_pool *pool) {
    uint64_t mark = tl_wire_number(wire);
    return mark ? tl_pool_intern(pool, tl_wire_take(wire, mark - 1)) : 0;
}

void tl_wire_bytes(tl_wire *wire, void *out, size_t size) {
    tl_slice taken = tl_wire_take(wire, size);
    if (taken.length)
        memcpy(out, taken.data, size);
    else if (size)
        memset(out, 0, size);
}
