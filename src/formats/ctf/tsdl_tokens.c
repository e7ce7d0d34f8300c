#include "formats/ctf/tsdl.h"

#include <stdarg.h>
#include <stdio.h>

static bool is_letter(char c) {
    return (unsigned char)((c | 0x20) - 'a') < 26 || c == '_';
}

static unsigned digit_value(char c) {
    return tl_is_digit(c)             ? (unsigned)(c - '0')
           : is_letter(c) && c != '_' ? (unsigned)((c | 0x20) - 'a' + 10)
                                      : 99;
}

static void skip_comment(tsdl_parser *p) {
    const char *close = p->at[1] == '*' ? "*/" : "\n";
    const char *stop = memmem(p->at + 2, (size_t)(p->end - p->at) - 2, close, strlen(close));
    for (stop = stop ? stop + strlen(close) : p->end; p->at < stop; p->at++)
        p->line += *p->at == '\n';
}

static void skip_blanks(tsdl_parser *p) {
    while (p->at < p->end) {
        if ((unsigned char)*p->at <= ' ')
            p->line += *p->at++ == '\n';
        else if (*p->at == '/' && p->at + 1 < p->end && (p->at[1] == '*' || p->at[1] == '/'))
            skip_comment(p);
        else
            return;
    }
}

static tsdl_token_kind read_number(tsdl_parser *p) {
    unsigned base = *p->at != '0' ? 10 : p->at + 1 < p->end && (p->at[1] | 0x20) == 'x' ? 16 : 8;
    bool fits = true;
    p->number = 0;
    for (p->at += base == 16 ? 2 : 0; p->at < p->end && digit_value(*p->at) < base; p->at++)
        fits &= !__builtin_mul_overflow(p->number, base, &p->number) &&
                !__builtin_add_overflow(p->number, digit_value(*p->at), &p->number);
    for (; p->at < p->end && digit_value(*p->at) < 99; p->at++)
        fits &= (*p->at | 0x20) == 'u' || (*p->at | 0x20) == 'l';
    return fits ? TSDL_NUMBER : TSDL_BAD;
}

static tsdl_token_kind read_string(tsdl_parser *p) {
    char quote = *p->at++;
    for (; p->at < p->end && *p->at != quote; p->at++) {
        p->at += *p->at == '\\' && p->at + 1 < p->end;
        p->line += *p->at == '\n';
    }
    if (p->at == p->end)
        return TSDL_END;
    p->at++;
    return TSDL_STRING;
}

void tsdl_advance(tsdl_parser *p) {
    skip_blanks(p);
    const char *start = p->at;
    tl_slice rest = tl_slice_between(start, p->end);
    if (!rest.length) {
        p->kind = TSDL_END;
    } else if (is_letter(*start)) {
        const char *at = start;
        while (at < p->end && (is_letter(*at) || tl_is_digit(*at)))
            at++;
        p->at = at;
        p->kind = TSDL_WORD;
    } else if (tl_is_digit(*start) || *start == '"' || *start == '\'') {
        p->kind = tl_is_digit(*start) ? read_number(p) : read_string(p);
    } else {
        p->at += tl_slice_starts(rest, TL_LITERAL("..."))  ? 3
                 : tl_slice_starts(rest, TL_LITERAL(":=")) ? 2
                                                           : 1;
        p->kind = TSDL_SIGN;
    }
    p->text = tl_slice_between(start, p->at);
}

bool tsdl_fail(tsdl_parser *p, const char *format, ...) {
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return tl_fail(p->error, TL_ERROR_INPUT, "line %zu: %s", p->line, reason);
}

bool tsdl_unexpected(tsdl_parser *p, const char *wanted) {
    if (p->kind == TSDL_END)
        return tsdl_fail(p, "expected %s, but the text ends", wanted);
    if (*p->text.data & 0x80)
        return tsdl_fail(p, "expected %s, not a character beyond ASCII, such as a no-break space", wanted);
    return tsdl_fail(p, "expected %s, not '%.*s'", wanted, (int)TL_MIN(p->text.length, 40), p->text.data);
}

bool tsdl_expect(tsdl_parser *p, const char *sign) {
    if (tsdl_accept(p, sign))
        return true;
    char quoted[8];
    snprintf(quoted, sizeof quoted, "'%s'", sign);
    return tsdl_unexpected(p, quoted);
}

const char *tsdl_dotted(tsdl_parser *p) {
    p->scratch.length = 0;
    do {
        if (p->kind != TSDL_WORD) {
            tsdl_unexpected(p, "a name");
            return NULL;
        }
        tl_buffer_repeat(&p->scratch, ".", p->scratch.length > 0);
        tl_buffer_add(&p->scratch, p->text);
        tsdl_advance(p);
    } while (tsdl_accept(p, "."));
    return tl_buffer_string(&p->scratch);
}

bool tsdl_read_key(tsdl_parser *p, char key[TSDL_KEY_SIZE]) {
    const char *name = tsdl_dotted(p);
    if (!name)
        return false;
    size_t length = strnlen(name, TSDL_KEY_SIZE - 1);
    memcpy(key, name, length);
    key[length] = '\0';
    return true;
}

/* C's escapes. `*at` is at the backslash, and moves to the escape's last byte. */
static char unescape(const char **at, const char *end) {
    static const char letters[] = "abfnrtv";
    const char *letter = memchr(letters, *++*at, sizeof letters - 1);
    if (letter)
        return "\a\b\f\n\r\t\v"[letter - letters];
    unsigned base = **at == 'x' ? 16 : 8;
    const char *digits = *at + (base == 16);
    unsigned code = 0;
    size_t count = 0;
    for (; digits + count < end && count < (base == 16 ? 2 : 3) && digit_value(digits[count]) < base; count++)
        code = code * base + digit_value(digits[count]);
    if (!count)
        return **at;
    *at = digits + count - 1;
    return (char)code;
}

bool tsdl_read_value(tsdl_parser *p, tsdl_value *value) {
    bool negative = tsdl_accept(p, "-");
    bool has_sign = negative || tsdl_accept(p, "+");
    *value = (tsdl_value){.is_number = p->kind == TSDL_NUMBER,
                          .number = negative ? -(tl_i128)p->number : p->number,
                          .text = ""};
    if (value->is_number) {
        tsdl_advance(p);
        return true;
    }
    if (has_sign || (p->kind != TSDL_STRING && p->kind != TSDL_WORD))
        return tsdl_unexpected(p, p->kind == TSDL_BAD ? "a number of at most 64 bits" : "a value");
    if (p->kind == TSDL_STRING) {
        const char *end = tl_slice_end(p->text) - 1;
        p->scratch.length = 0;
        for (const char *at = p->text.data + 1; at < end; at++) {
            char c = *at;
            if (c == '\\')
                c = unescape(&at, end);
            tl_buffer_add_char(&p->scratch, c);
        }
        tsdl_advance(p);
    } else if (!tsdl_dotted(p)) {
        return false;
    }
    value->text = ctf_copy_text(p->metadata, tl_buffer_slice(&p->scratch), p->error);
    return value->text;
}

bool tsdl_need_number(tsdl_parser *p, tsdl_value value, tl_i128 low, tl_i128 high, const char *key) {
    return (value.is_number && value.number >= low && value.number <= high) ||
           tsdl_fail(p, "%s must be a number from %lld to %llu", key, (long long)low,
                     (unsigned long long)high);
}

void tsdl_note_unknown(tsdl_parser *p, const char *key) {
    if (!p->metadata->unknown_attributes++)
        p->metadata->unknown_attribute = ctf_copy_text(p->metadata, tl_slice_of(key), NULL);
}

bool tsdl_byte_order(tsdl_parser *p, tsdl_value value, ctf_byte_order *order) {
    *order = !strcmp(value.text, "le")                                     ? CTF_LITTLE
             : !strcmp(value.text, "be") || !strcmp(value.text, "network") ? CTF_BIG
                                                                           : CTF_NATIVE;
    return *order != CTF_NATIVE || !strcmp(value.text, "native") ||
           tsdl_fail(p, "byte_order must be le, be, network or native");
}
