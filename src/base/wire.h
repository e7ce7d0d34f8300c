/* Numbers and text as bytes, for an index and for other processes. Numbers take 7 bits a byte. */
#pragma once

#include "base/buffer.h"
#include "base/pool.h"

void tl_wire_add_number(tl_buffer *out, uint64_t number);
void tl_wire_add_signed(tl_buffer *out, int64_t number);
void tl_wire_add_text(tl_buffer *out, tl_slice text);
/* By its text, since ids mean nothing in another pool. 0 stays 0. */
void tl_wire_add_pooled(tl_buffer *out, const tl_pool *pool, tl_string_id id);
/* As they lie in memory. */
void tl_wire_add_bytes(tl_buffer *out, const void *bytes, size_t size);

/* Reading past the end gives zeros and sets `is_broken`, which stays set: read freely, and check once. */
typedef struct {
    tl_slice rest;
    bool is_broken;
} tl_wire;

uint64_t tl_wire_number(tl_wire *wire);
int64_t tl_wire_signed(tl_wire *wire);
/* A number that must be below `end`. */
uint64_t tl_wire_below(tl_wire *wire, uint64_t end);
/* Of items that follow, each in a byte at least. */
size_t tl_wire_count(tl_wire *wire);
tl_slice tl_wire_take(tl_wire *wire, uint64_t size);
tl_slice tl_wire_text(tl_wire *wire);
tl_string_id tl_wire_pooled(tl_wire *wire, tl_pool *pool);
void tl_wire_bytes(tl_wire *wire, void *out, size_t size);

/* Small sizes of either sign become small numbers. */
static inline uint64_t tl_zigzag(int64_t number) {
    return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

static inline int64_t tl_unzigzag(uint64_t number) {
    return (int64_t)(number >> 1 ^ (0 - (number & 1)));
}
