#include "base/number.h"
#include "base/text.h"
#include "query/filter.h"

/* Rows are judged a block at a time, so that each level of the expression needs little stack. */
enum { BLOCK = 512 };

typedef struct {
    const tl_filter *filter;
    const tl_batch *batch;
    size_t first, count;
} block;

/* Bits 0 to 2: whether the relation holds for less, equal and greater. */
static const uint8_t outcomes[] = {
    [TL_EQUAL] = 2, [TL_UNEQUAL] = 5, [TL_LESS] = 1, [TL_AT_MOST] = 3, [TL_GREATER] = 4, [TL_AT_LEAST] = 6};

static bool holds(tl_relation relation, int order) {
    return outcomes[relation] >> (TL_ORDER(order, 0) + 1) & 1;
}

static bool is_like(tl_value value, tl_value pattern) {
    char digits[21] = "-";
    if (value.type == TL_INT || value.type == TL_UINT) {
        bool negative = value.type == TL_INT && value.i < 0;
        value = tl_text(
            tl_slice_between(digits, tl_put_uint(digits + negative, negative ? 0 - value.u : value.u)));
    }
    return tl_value_has_text(value) && pattern.type == TL_TEXT &&
           tl_glob_match(tl_value_text(pattern), tl_value_text(value));
}

bool tl_values_relate(tl_value left, tl_relation relation, tl_value right) {
    if (relation == TL_LIKE)
        return is_like(left, right);
    if (tl_value_is_number(left) || tl_value_is_number(right)) {
        left = tl_value_as_number(left);
        right = tl_value_as_number(right);
        return left.type && right.type ? holds(relation, tl_value_compare(left, right))
                                       : relation == TL_UNEQUAL;
    }
    if (tl_value_has_text(left) && tl_value_has_text(right))
        return holds(relation, tl_slice_compare(tl_value_text(left), tl_value_text(right)));
    if (relation != TL_EQUAL && relation != TL_UNEQUAL)
        return false;
    return holds(relation, tl_value_compare(left, right));
}

static bool node_holds(const tl_filter_node *node, tl_value left, tl_value right) {
    bool are_alike =
        tl_value_is_number(left) ? tl_value_is_number(right) : left.type && left.type == right.type;
    return node->is_strict && !are_alike ? node->relation == TL_UNEQUAL
                                         : tl_values_relate(left, node->relation, right);
}

bool tl_filter_holds(const tl_filter *filter, size_t link, const tl_value *const *subjects) {
    const tl_filter_node *node = &filter->nodes.items[link - 1];
    const tl_operand *left = &node->left;
    const tl_operand *right = &node->right;
    if (node->type == TL_COMPARE)
        return node_holds(node, left->is_field ? subjects[left->subject][left->slot] : left->constant,
                          right->is_field ? subjects[right->subject][right->slot] : right->constant);
    for (link = node->first_child; link; link = filter->nodes.items[link - 1].next_sibling)
        if (tl_filter_holds(filter, link, subjects) != (node->type == TL_ALL))
            return node->type == TL_ANY;
    return node->type != TL_ANY;
}

static tl_value operand_value(const tl_operand *operand, const tl_batch *batch, size_t row) {
    return operand->is_field ? tl_field_value(operand->field, batch, row) : operand->constant;
}

/* Few strings fill many rows, so each verdict is remembered. */
static void compare_strings(const block *b, const tl_filter_node *node, const tl_string_id *ids,
                            uint8_t *out) {
    if (node->right.text && (node->relation == TL_EQUAL || node->relation == TL_UNEQUAL)) {
        for (size_t i = 0; i < b->count; i++)
            out[i] = (ids[i] == node->right.text) == (node->relation == TL_EQUAL);
        return;
    }
    tl_string_id judged[64];
    uint8_t verdicts[TL_COUNT(judged)] = {0};
    memset(judged, 0xFF, sizeof judged);
    for (size_t i = 0; i < b->count; i++) {
        size_t slot = ids[i] % TL_COUNT(judged);
        if (judged[slot] != ids[i])
            verdicts[slot] = node_holds(node, tl_pooled(b->batch->pool, ids[i]), node->right.constant);
        judged[slot] = ids[i];
        out[i] = verdicts[slot];
    }
}

static void compare(const block *b, const tl_filter_node *node, uint8_t *out) {
    bool against_constant = node->left.is_field && !node->right.is_field;
    const tl_string_id *ids = against_constant ? tl_field_strings(node->left.field, b->batch) : NULL;
    if (ids) {
        compare_strings(b, node, ids + b->first, out);
        return;
    }
    bool against_integer =
        against_constant && node->right.constant.type == TL_INT && node->relation != TL_LIKE;
    const int64_t *integers = against_integer ? tl_field_integers(node->left.field, b->batch) : NULL;
    for (size_t i = 0, row = b->first; i < b->count; i++, row++) {
        if (integers && integers[row] > TL_LAST_LABEL)
            out[i] = holds(node->relation, TL_ORDER(integers[row], node->right.constant.i));
        else
            out[i] = node_holds(node, operand_value(&node->left, b->batch, row),
                                operand_value(&node->right, b->batch, row));
    }
}

static void evaluate(const block *b, size_t link, uint8_t *out) {
    const tl_filter_node *nodes = b->filter->nodes.items;
    const tl_filter_node *node = &nodes[link - 1];
    if (node->type == TL_COMPARE) {
        compare(b, node, out);
        return;
    }
    evaluate(b, node->first_child, out);
    for (size_t i = 0; node->type == TL_NOT && i < b->count; i++)
        out[i] ^= 1;
    for (link = nodes[node->first_child - 1].next_sibling; link; link = nodes[link - 1].next_sibling) {
        uint8_t other[BLOCK];
        evaluate(b, link, other);
        for (size_t i = 0; i < b->count; i++)
            out[i] = node->type == TL_ALL ? out[i] & other[i] : out[i] | other[i];
    }
}

void tl_filter_apply(const tl_filter *filter, const tl_batch *batch, uint8_t *keep) {
    memset(keep, 1, batch->count);
    for (size_t first = 0; filter->root && first < batch->count; first += BLOCK)
        evaluate(&(block){filter, batch, first, TL_MIN(BLOCK, batch->count - first)}, filter->root,
                 keep + first);
}
