/* The TSDL parser's shared state: tokens (tsdl_tokens.c), types (tsdl_types.c) and blocks (tsdl.c).
 * Functions give false or NULL after an error. */
#pragma once

#include "formats/ctf/metadata.h"

typedef enum { TSDL_END, TSDL_WORD, TSDL_NUMBER, TSDL_STRING, TSDL_SIGN, TSDL_BAD } tsdl_token_kind;

/* Structures, variants and enumerations have name spaces of their own: `space` is 's', 'v', 'e' or 0. */
typedef struct {
    char space;
    const char *name;
    const ctf_type *type;
} tsdl_alias;

/* The text of a scalar type's attributes, within one line, and what it says. */
typedef struct {
    tl_slice text;
    ctf_type type;
} tsdl_known_scalar;

enum { TSDL_KNOWN_SCALARS = 64, TSDL_KEY_SIZE = 128 };

typedef struct {
    ctf_metadata *metadata;
    tl_error *error;
    const char *at, *end;
    size_t line;
    tsdl_token_kind kind; /* of the token in hand */
    tl_slice text;
    uint64_t number;
    TL_ARRAY(tsdl_alias) aliases; /* those in scope, the innermost last */
    size_t depth;
    tl_buffer scratch;
    tsdl_known_scalar *known_scalars; /* by hash */
} tsdl_parser;

/* What stands after `=`. */
typedef struct {
    bool is_number;
    tl_i128 number;
    const char *text; /* a string, or words joined by dots */
} tsdl_value;

void tsdl_advance(tsdl_parser *p);
bool tsdl_fail(tsdl_parser *p, const char *format, ...) TL_PRINTF(2);
bool tsdl_unexpected(tsdl_parser *p, const char *wanted);
bool tsdl_expect(tsdl_parser *p, const char *sign);
/* Words joined by dots; valid until the next use of `scratch`. */
const char *tsdl_dotted(tsdl_parser *p);
/* The same, copied to `key` and cut to fit it. */
bool tsdl_read_key(tsdl_parser *p, char key[TSDL_KEY_SIZE]);
bool tsdl_read_value(tsdl_parser *p, tsdl_value *value);
bool tsdl_need_number(tsdl_parser *p, tsdl_value value, tl_i128 low, tl_i128 high, const char *key);
void tsdl_note_unknown(tsdl_parser *p, const char *key);
bool tsdl_byte_order(tsdl_parser *p, tsdl_value value, ctf_byte_order *order);

static inline bool tsdl_sees(const tsdl_parser *p, const char *text) {
    return (p->kind == TSDL_WORD || p->kind == TSDL_SIGN) && p->text.data[0] == text[0] &&
           tl_slice_is(p->text, text);
}

static inline bool tsdl_accept(tsdl_parser *p, const char *text) {
    bool found = tsdl_sees(p, text);
    if (found)
        tsdl_advance(p);
    return found;
}

const ctf_type *tsdl_read_type(tsdl_parser *p);
/* Whether the token starts a typealias, a typedef, or a named type. */
bool tsdl_sees_definition(const tsdl_parser *p);
/* One of those, with its semicolon. */
bool tsdl_read_definition(tsdl_parser *p);
