#include "base/number.h"
#include "base/text.h"
#include "formats/otlp/spans.h"

typedef struct {
    tl_json_cursor cursor;
    bool started;
    tl_json_token key, value;
} attributes;

/* The list was checked when it was first passed. */
static attributes attributes_of(tl_json_token list) {
    tl_slice text = list.type == TL_JSON_ARRAY ? tl_slice_from(list.text, 1) : TL_LITERAL("");
    return (attributes){{text.data, tl_slice_end(text)}};
}

static bool next_attribute(attributes *list) {
    static const char *const names[] = {"key", "value"};
    tl_json_token found[2];
    for (bool more; tl_json_step(&list->cursor, !list->started, NULL, &more) == TL_JSON_OK && more;) {
        list->started = true;
        if (*list->cursor.at != '{') {
            tl_json_read_value(&list->cursor, found);
        } else if (tl_json_read_members(&list->cursor, names, 2, found) == TL_JSON_OK &&
                   found[0].type == TL_JSON_STRING) {
            list->key = found[0];
            list->value = found[1];
            return true;
        }
    }
    return false;
}

/* A value is an object with one member, whose name's first letter tells the type, but for bool and bytes. */
static tl_json_token unwrap(tl_json_token value, char *type) {
    tl_json_items items = tl_json_items_of(value.type == TL_JSON_OBJECT ? value.text : TL_LITERAL("{}"));
    *type = 0;
    if (value.type != TL_JSON_OBJECT || !tl_json_next(&items))
        return (tl_json_token){TL_JSON_ABSENT};
    *type = items.key.text.data[0];
    bool is_quoted_number = (*type == 'i' || *type == 'd') && items.value.type == TL_JSON_STRING &&
                            items.value.text.length &&
                            tl_number_length(items.value.text) == items.value.text.length;
    items.value.type = is_quoted_number ? TL_JSON_NUMBER : items.value.type;
    return items.value;
}

static void add_value(otlp_decoder *d, tl_json_token value, tl_buffer *out) {
    char type;
    tl_json_token inner = unwrap(value, &type);
    tl_json_token values = inner.type == TL_JSON_OBJECT ? tl_json_member(inner.text, "values") : inner;
    if (!inner.type) {
        tl_buffer_add_string(out, "null");
    } else if (type == 'k') {
        otlp_add_attributes(d, values, out);
    } else if (type == 'a') {
        tl_buffer_add_char(out, '[');
        size_t count = 0;
        for (tl_json_items items =
                 tl_json_items_of(values.type == TL_JSON_ARRAY ? values.text : TL_LITERAL("[]"));
             tl_json_next(&items);) {
            tl_buffer_repeat(out, ",", count++ > 0);
            add_value(d, items.value, out);
        }
        tl_buffer_add_char(out, ']');
    } else {
        tl_json_normalise(&d->chunk.rows.json, inner, out);
    }
}

void otlp_add_attributes(otlp_decoder *d, tl_json_token list, tl_buffer *out) {
    size_t count = 0;
    tl_buffer_add_char(out, '{');
    for (attributes each = attributes_of(list); next_attribute(&each);) {
        tl_buffer_repeat(out, ",", count++ > 0);
        tl_add_json_string(out, tl_json_text(&d->chunk.rows.json, each.key));
        tl_buffer_add_char(out, ':');
        add_value(d, each.value, out);
    }
    tl_buffer_add_char(out, '}');
}

void otlp_put_attributes(otlp_decoder *d, tl_json_token list) {
    tl_rows *rows = &d->chunk.rows;
    for (attributes each = attributes_of(list); next_attribute(&each);) {
        tl_slice key = tl_json_text(&rows->json, each.key);
        if (!tl_rows_want(rows, key))
            continue;
        key = each.key.dirty ? tl_arena_copy(&rows->batch.text, key) : key;
        char type;
        tl_json_token inner = unwrap(each.value, &type);
        if (inner.type && (type == 'a' || type == 'k')) {
            rows->scratch.length = 0;
            add_value(d, each.value, &rows->scratch);
            tl_rows_put(rows, key, tl_rows_keep(rows, TL_JSON, tl_buffer_slice(&rows->scratch)));
        } else {
            tl_rows_put(rows, key, tl_json_value(&rows->json, inner, &rows->batch.text));
        }
    }
}

tl_string_id otlp_text_attribute(otlp_decoder *d, tl_json_token list, const char *key) {
    char type;
    for (attributes each = attributes_of(list); next_attribute(&each);) {
        if (!tl_slice_is(each.key.text, key))
            continue;
        tl_json_token inner = unwrap(each.value, &type);
        if (inner.type == TL_JSON_STRING)
            return tl_intern(d->chunk.rows.strings, tl_json_text(&d->chunk.rows.json, inner));
    }
    return 0;
}
