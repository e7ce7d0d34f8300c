/* Encodes some gathered rows as a block, and hands it to the writer. */
#pragma once

#include "index/codec.h"
#include "index/writer.h"

/* Numbers afresh, in the order of first use, those items of a list that a block has. */
typedef struct {
    TL_ARRAY(uint32_t) numbers; /* by item, plus 1 */
    TL_ARRAY(uint32_t) items;   /* by number */
} index_renumbering;

typedef struct {
    TL_ARRAY(int64_t) integers;
    tl_buffer lines;
} index_key_values;

/* One thread's working space. A zeroed one with a `writer` is ready. */
typedef struct {
    index_writer *writer;
    index_codec codec;
    TL_ARRAY(int64_t) values, strings;
    index_renumbering labels, tracks, details, shapes, keys;
    TL_ARRAY(index_key_values) of_keys;
    tl_buffer out, head, plain;
    size_t part_start;
} index_block_maker;

/* `order` lists `count` of the rows. */
bool index_make_block(index_block_maker *maker, const index_rows *rows, const uint32_t *order, size_t count,
                      tl_error *error);
void index_block_maker_free(index_block_maker *maker);
