/* UTF-8, escaping and matching. */
#pragma once

#include "base/buffer.h"

#define TL_REPLACEMENT "\xEF\xBF\xBD"

/* The length of the valid character that starts the non-empty text, or 0. */
size_t tl_utf8_decode(tl_slice text, uint32_t *code_point);
/* Writes up to 4 bytes. A lone surrogate becomes U+FFFD. */
size_t tl_utf8_encode(uint32_t code_point, char *out);
bool tl_utf8_valid(tl_slice text);

/* Quoted and escaped, with invalid UTF-8 replaced. */
void tl_add_json_string(tl_buffer *out, tl_slice text);
/* Control characters become visible escapes, and invalid UTF-8 is replaced. */
void tl_add_printable(tl_buffer *out, tl_slice text);
/* Terminal cells that printable text takes. */
size_t tl_text_width(tl_slice text);
/* The longest start of printable text that fits in `width` cells. */
tl_slice tl_text_fit(tl_slice text, size_t width);

/* Shell-style: * ? [a-z] [!a-z], and a backslash makes the next character plain. */
bool tl_glob_match(tl_slice pattern, tl_slice text);

/* Finds what a mistyped word was meant to be: offer each candidate, then read `best`. */
typedef struct {
    tl_slice word;
    const char *best;
    size_t distance;
    char hint[96];
} tl_speller;

void tl_speller_offer(tl_speller *speller, const char *candidate);
/* "; did you mean 'PREFIXbest'?", or "". */
const char *tl_speller_hint(tl_speller *speller, const char *prefix);
