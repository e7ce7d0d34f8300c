/* UTF-16, which PowerShell's redirection writes, as UTF-8. */
#include "base/text.h"
#include "input/stream.h"

typedef struct {
    tl_stream stream;
    bool big_endian;
    char character[4]; /* being handed out */
    size_t length, given;
} utf16_stream;

static uint32_t unit_at(const utf16_stream *text, const char *bytes) {
    return (uint32_t)(unsigned char)bytes[!text->big_endian] << 8 | (unsigned char)bytes[text->big_endian];
}

static bool next_character(utf16_stream *text) {
    tl_slice in = tl_stream_peek(text->stream.inner, 4);
    if (in.length < 2) {
        tl_source_notice(text->stream.source, TL_NOTICE_TRUNCATED, TL_NO_OFFSET, in.length,
                         "the text ends in half a character of UTF-16");
        tl_stream_skip(text->stream.inner, in.length);
        return false;
    }
    uint32_t code = unit_at(text, in.data);
    bool paired =
        code >> 10 == 0xD800 >> 10 && in.length >= 4 && unit_at(text, in.data + 2) >> 10 == 0xDC00 >> 10;
    if (paired)
        code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(text, in.data + 2) & 0x3FF));
    tl_stream_skip(text->stream.inner, paired ? 4 : 2);
    text->length = tl_utf8_encode(code, text->character);
    text->given = 0;
    return true;
}

static size_t produce_utf8(tl_stream *stream, char *out, size_t capacity) {
    utf16_stream *text = (utf16_stream *)stream;
    size_t count = 0;
    while (count < capacity && (text->given < text->length || next_character(text)))
        out[count++] = text->character[text->given++];
    return count;
}

tl_stream *tl_utf16_open(tl_stream *inner) {
    char first = tl_stream_peek(inner, 1).data[0];
    utf16_stream *text = tl_stream_layer(sizeof *text, inner, inner->source);
    if (!text)
        return NULL;
    text->stream.produce = produce_utf8;
    text->big_endian = first == '\xFE' || !first;
    return &text->stream;
}
