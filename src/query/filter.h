/* Filter expressions: `dur > 2ms && name =* "p*"`. */
#pragma once

#include "query/field.h"

typedef enum { TL_EQUAL, TL_UNEQUAL, TL_LESS, TL_AT_MOST, TL_GREATER, TL_AT_LEAST, TL_LIKE } tl_relation;

typedef struct {
    bool is_field;
    tl_field field;
    tl_value constant;
    tl_string_id text; /* of a constant that is text */
} tl_operand;

typedef enum { TL_COMPARE, TL_NOT, TL_ALL, TL_ANY } tl_node_type;

/* Links are indexes into the filter's nodes, plus 1; 0 is none. */
typedef struct {
    tl_node_type type;
    size_t first_child, next_sibling;
    tl_relation relation;
    tl_operand left, right;
} tl_filter_node;

/* A zeroed filter keeps everything. */
typedef struct {
    TL_ARRAY(tl_filter_node) nodes;
    size_t root;
} tl_filter;

/* Adds what the filter needs to `needs`. An error shows where the text is wrong. */
bool tl_filter_parse(tl_filter *filter, const char *text, tl_pool *pool, tl_needs *needs, tl_error *error);
void tl_filter_free(tl_filter *filter);
/* Sets a byte for each row: 1 to keep it, else 0. */
void tl_filter_apply(const tl_filter *filter, const tl_batch *batch, uint8_t *keep);
/* Text that spells a number equals that number. Values that cannot be compared are only unequal. */
bool tl_values_relate(tl_value left, tl_relation relation, tl_value right);
