/* Rows for a reader that makes up each event's arguments, since its records have none in Chrome's sense.
 * One call gives an argument both to the `args` object and to the column that asks for it. */
#pragma once

#include "formats/format.h"
#include "formats/json/decode.h"

enum { TL_KEY_SLOTS = 256 };

typedef struct {
    tl_batch batch;
    tl_string_cache *strings;
    tl_json_decoder json;
    bool wants_args; /* if not, giving them is in vain */
    uint64_t count;  /* of rows made, until the reader takes it */
    bool failed;     /* for want of memory; stays set */

    tl_buffer object, scratch;
    tl_slice keys[TL_MAX_ARG_COLUMNS];
    uint64_t slots[TL_KEY_SLOTS]; /* a bit for each asked key that falls there */
} tl_rows;

/* It can be freed also after a failure. */
bool tl_rows_start(tl_rows *rows, const tl_read_plan *plan);
void tl_rows_free(tl_rows *rows);

/* An event with every column unknown, but for these. */
static inline tl_event tl_plain_event(tl_kind kind, tl_string_id name, int64_t ts, int64_t dur) {
    return (tl_event){
        ts, dur, (uint8_t)kind, name, .pid = TL_NONE, .tid = TL_NONE, .cpu = TL_NONE, .rank = TL_NONE};
}

/* A `nesting` value that is none of the special ones. */
static inline uint64_t tl_own_track(uint64_t key) {
    return key | UINT64_C(1) << 63;
}

/* Its arguments follow, and then tl_rows_close. False without memory. */
bool tl_rows_open(tl_rows *rows, const tl_event *event);
void tl_rows_close(tl_rows *rows);
void tl_rows_put_fully(tl_rows *rows, tl_slice key, tl_value value);

static inline size_t tl_key_slot(tl_slice key) {
    size_t ends = key.length ? (size_t)key.data[0] * 5 + (size_t)key.data[key.length - 1] * 3 : 0;
    return (ends + key.length * 17) % TL_KEY_SLOTS;
}

/* A null is left out. Text is padded, and lasts as long as the batch. */
TL_INLINE void tl_rows_put(tl_rows *rows, tl_slice key, tl_value value) {
    if (value.type == TL_NULL)
        return;
    if (rows->batch.args || value.type == TL_JSON)
        tl_rows_put_fully(rows, key, value);
    for (uint64_t asked = rows->slots[tl_key_slot(key)]; asked; asked &= asked - 1)
        if (tl_slice_equal(rows->keys[__builtin_ctzll(asked)], key))
            tl_batch_values(&rows->batch, rows->batch.count - 1)[__builtin_ctzll(asked)] = value;
}

/* Whether tl_rows_put would do anything with a key, or with what lies within it. */
bool tl_rows_want(const tl_rows *rows, tl_slice key);
/* A copy that lasts as long as the batch. */
tl_value tl_rows_keep(tl_rows *rows, tl_type type, tl_slice text);
/* Hands the rows over, and forgets them. Unless `is_due`, it waits until there are many. */
bool tl_rows_give(tl_rows *rows, const tl_source *source, const tl_sink *sink, bool is_due, tl_error *error);
