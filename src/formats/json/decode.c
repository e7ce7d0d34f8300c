#include "formats/json/decode.h"

#include "base/number.h"
#include "base/text.h"

/* The code of a \uXXXX at the start of the text, or -1. */
static int32_t unicode_escape(tl_slice text) {
    if (text.length < 6 || text.data[0] != '\\' || text.data[1] != 'u')
        return -1;
    int32_t code = 0;
    for (size_t i = 2; i < 6; i++) {
        char c = text.data[i];
        int letter = (c | 0x20) - 'a';
        if (!tl_is_digit(c) && (letter < 0 || letter > 5))
            return -1;
        code = code * 16 + (tl_is_digit(c) ? c - '0' : letter + 10);
    }
    return code;
}

/* Adds the escape that starts the text, and returns its length: 0 if it is none. */
static size_t add_escape(tl_buffer *out, tl_slice text) {
    static const char letters[] = "\"\\/bfnrt";
    const char *letter = text.length > 1 ? memchr(letters, text.data[1], sizeof letters - 1) : NULL;
    if (letter) {
        tl_buffer_add_char(out, "\"\\/\b\f\n\r\t"[letter - letters]);
        return 2;
    }
    int32_t code = unicode_escape(text);
    if (code < 0)
        return 0;
    int32_t low = code >> 10 == 0xD800 >> 10 ? unicode_escape(tl_slice_from(text, 6)) : -1;
    bool paired = low >= 0xDC00 && low <= 0xDFFF;
    if (paired)
        code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    char bytes[4];
    tl_buffer_add(out, (tl_slice){bytes, tl_utf8_encode((uint32_t)code, bytes)});
    return paired ? 12 : 6;
}

static bool is_sound(tl_slice raw) {
    bool has_control = false;
    for (size_t i = 0; i < raw.length; i++)
        has_control |= (unsigned char)raw.data[i] < ' ';
    return !has_control && tl_utf8_valid(raw);
}

tl_slice tl_json_text(tl_json_decoder *decoder, tl_json_token token) {
    if (!token.dirty)
        return token.text;
    decoder->repaired |= !is_sound(token.text);
    tl_buffer *out = &decoder->string;
    out->length = 0;
    tl_slice rest = token.text;
    for (const char *slash; (slash = memchr(rest.data, '\\', rest.length));) {
        tl_buffer_add(out, tl_slice_between(rest.data, slash));
        rest = tl_slice_between(slash, tl_slice_end(rest));
        size_t length = add_escape(out, rest);
        if (!length) {
            decoder->repaired = true;
            return token.text;
        }
        rest = tl_slice_from(rest, length);
    }
    if (rest.data == token.text.data)
        return token.text;
    tl_buffer_add(out, rest);
    return out->failed ? token.text : tl_buffer_slice(out);
}

static void add_number(tl_buffer *out, tl_slice text) {
    if (text.data[0] == '-') {
        tl_buffer_add_char(out, '-');
        text = tl_slice_from(text, 1);
    }
    while (text.length > 1 && text.data[0] == '0' && tl_is_digit(text.data[1]))
        text = tl_slice_from(text, 1);
    tl_buffer_add(out, text);
}

static bool is_json_word(tl_slice word) {
    return tl_slice_is(word, "true") || tl_slice_is(word, "false") || tl_slice_is(word, "null");
}

static void add_scalar(tl_json_decoder *decoder, tl_json_token token, tl_buffer *out) {
    if (token.type == TL_JSON_NUMBER)
        add_number(out, token.text);
    else if (token.type == TL_JSON_WORD && is_json_word(token.text))
        tl_buffer_add(out, token.text);
    else
        tl_add_json_string(out, tl_json_text(decoder, token));
}

static bool add_value(tl_json_decoder *decoder, tl_json_cursor *cursor, size_t depth, tl_buffer *out) {
    tl_json_token token;
    bool is_object = *cursor->at == '{';
    if (!is_object && *cursor->at != '[') {
        if (tl_json_read_value(cursor, &token) != TL_JSON_OK)
            return false;
        add_scalar(decoder, token, out);
        return true;
    }
    tl_buffer_add_char(out, *cursor->at++);
    for (bool first = true, more;; first = false) {
        if (depth >= TL_JSON_MAX_DEPTH ||
            tl_json_step(cursor, first, is_object ? &token : NULL, &more) != TL_JSON_OK)
            return false;
        if (!more)
            break;
        if (!first)
            tl_buffer_add_char(out, ',');
        if (is_object) {
            add_scalar(decoder, token, out);
            tl_buffer_add_char(out, ':');
        }
        if (!add_value(decoder, cursor, depth + 1, out))
            return false;
    }
    tl_buffer_add_char(out, is_object ? '}' : ']');
    return true;
}

bool tl_json_normalise(tl_json_decoder *decoder, tl_json_token token, tl_buffer *out) {
    if (token.type != TL_JSON_OBJECT && token.type != TL_JSON_ARRAY) {
        add_scalar(decoder, token, out);
        return true;
    }
    tl_json_cursor cursor = {token.text.data, tl_slice_end(token.text)};
    return add_value(decoder, &cursor, 0, out) && cursor.at == cursor.end;
}

static tl_value container_value(tl_json_decoder *decoder, tl_json_token token, tl_arena *arena) {
    tl_buffer text = {0};
    tl_json_normalise(decoder, token, &text);
    tl_value value = tl_json(tl_arena_copy(arena, tl_buffer_slice(&text)));
    arena->failed |= text.failed;
    tl_buffer_free(&text);
    return value;
}

/* Most numbers are a few digits. */
static tl_value number_value(tl_slice text) {
    int64_t whole = 0;
    size_t at = 0;
    for (; at < TL_MIN(text.length, 18) && tl_is_digit(text.data[at]); at++)
        whole = whole * 10 + (text.data[at] - '0');
    return at && at == text.length ? tl_int(whole) : tl_parse_number(text);
}

tl_value tl_json_value(tl_json_decoder *decoder, tl_json_token token, tl_arena *arena) {
    switch (token.type) {
    case TL_JSON_ABSENT: return tl_null();
    case TL_JSON_NUMBER: return number_value(token.text);
    case TL_JSON_WORD:
        if (!is_json_word(token.text))
            return tl_text(token.text);
        return token.text.data[0] == 'n' ? tl_null()
                                         : (tl_value){.type = TL_BOOL, .i = token.text.data[0] == 't'};
    case TL_JSON_STRING:
        return tl_text(token.dirty ? tl_arena_copy(arena, tl_json_text(decoder, token)) : token.text);
    default: return container_value(decoder, token, arena);
    }
}

bool tl_json_find(tl_json_decoder *decoder, tl_slice object, const tl_slice *keys, size_t count,
                  tl_json_token *found) {
    uint64_t initials = 0;
    for (size_t i = 0; i < count; i++) {
        found[i].type = TL_JSON_ABSENT;
        initials |= tl_json_initial(keys[i]);
    }
    tl_json_items items = tl_json_items_of(object);
    char digits[20];
    for (uint64_t index = 0; tl_json_next_among(&items, initials); index++) {
        bool is_nested = items.value.type >= TL_JSON_OBJECT;
        tl_slice name =
            items.is_object ? items.key.text : tl_slice_between(digits, tl_put_uint(digits, index));
        for (size_t i = 0; i < count; i++) {
            if (TL_UNLIKELY(items.key.dirty))
                name = tl_json_text(decoder, items.key); /* again, since a search within overwrites it */
            if (tl_slice_equal(keys[i], name)) {
                found[i] = items.value;
            } else if (is_nested && keys[i].length > name.length && keys[i].data[name.length] == '.' &&
                       tl_slice_starts(keys[i], name)) {
                tl_slice rest = tl_slice_from(keys[i], name.length + 1);
                tl_json_token inner;
                tl_json_find(decoder, items.value.text, &rest, 1, &inner);
                found[i] = inner.type ? inner : found[i];
            }
        }
    }
    return !items.broken;
}
