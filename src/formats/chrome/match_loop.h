/* The hot loop, compiled once for each kind of processor. The including file defines, before it:
 *
 *   bool step_matches(const tl_step *step, const char *at);
 *   size_t count_digits(const char *at);  at most 32
 *   size_t count_plain(const char *at);   as tl_json_plain8, but at most PLAIN_WIDTH
 *   const char *pass_object(const char *at, const char *end);  as tl_json_pass_object, or NULL if unsure */
#include "formats/chrome/row.h"
#include "formats/json/skip.h"

static const char *pass_any_value(const char *at, const char *end, uint8_t opener) {
    tl_json_cursor cursor = {at, end};
    tl_json_token value;
    return at < end && *at == (char)opener && tl_json_pass_value(&cursor, &value) == TL_JSON_OK ? cursor.at
                                                                                                : NULL;
}

static const char *pass_dirty_string(const char *at, const char *end) {
    tl_json_cursor cursor = {at, end};
    bool dirty;
    return tl_json_find_quote(&cursor, &dirty) == TL_JSON_OK ? cursor.at : NULL;
}

/* The record's end, or NULL. No step starts at or after `end`, which keeps all loads within the padding. */
TL_INLINE const char *match_shape(const tl_shape *shape, const char *at, const char *end, tl_record *record) {
    record->dirty = false;
    size_t count = shape->step_count;
    for (size_t i = 0; i < count; i++) {
        if (TL_UNLIKELY(at >= end || !step_matches(&shape->steps[i], at)))
            return NULL;
        record->anchors[i] = at;
        at += shape->lengths[i];
        uint8_t hole = shape->holes[i];
        if (hole == TL_HOLE_DIGITS) {
            size_t digits = count_digits(at);
            if (TL_UNLIKELY(!digits))
                return NULL;
            at += digits;
        } else if (hole == TL_HOLE_STRING) {
            size_t plain;
            do
                at += plain = count_plain(at);
            while (TL_UNLIKELY(plain == PLAIN_WIDTH) && at < end);
            if (TL_UNLIKELY(*at != '"')) {
                record->dirty = true;
                at = pass_dirty_string(at, end);
                if (!at)
                    return NULL;
            }
        } else if (hole != TL_HOLE_NONE) {
            const char *after = hole == TL_HOLE_OBJECT && *at == '{' ? pass_object(at, end) : NULL;
            at = TL_LIKELY(after) ? after : pass_any_value(at, end, hole);
            if (!at)
                return NULL;
        }
    }
    return at <= end ? at : NULL;
}

TL_INLINE const char *match_records(tl_parser *parser, const char *at, const char *end) {
    tl_shapes *shapes = &parser->shapes;
    tl_shape *last = shapes->last;
    if (!last)
        return at;
    tl_record record;
    tl_shape *predicted = last->successor;
    tl_shape *shape = predicted;
    size_t tried = 0;
    uint64_t matched = 0;
    for (;;) {
        const char *after = match_shape(shape, at, end, &record);
        if (TL_UNLIKELY(!after)) {
            tried += tried < shapes->count && shapes->recent[tried] == predicted;
            if (tried == shapes->count)
                break;
            shape = shapes->recent[tried++];
            continue;
        }
        if (TL_UNLIKELY(tried)) {
            last->successor = shape;
            shapes->recent[tried - 1] = shapes->recent[(tried - 1) / 2];
            shapes->recent[(tried - 1) / 2] = shape;
            tried = 0;
        }
        record.layout = &shape->layout;
        tl_add_record(parser, &record);
        at = after;
        matched++;
        last = shape;
        shape = predicted = shape->successor;
    }
    shapes->last = last;
    shapes->matched += matched;
    parser->piece->has_records |= matched > 0;
    return at;
}
