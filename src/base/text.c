#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

size_t tl_utf8_decode(tl_slice text, uint32_t *code_point) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.data;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || length > text.length)
        return 0;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    if (code < smallest[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return 0;
    *code_point = code;
    return length;
}

size_t tl_utf8_encode(uint32_t code_point, char *out) {
    static const unsigned char lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    if (code_point >= 0xD800 && code_point <= 0xDFFF)
        code_point = 0xFFFD;
    size_t length = 1U + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, code_point >>= 6)
        out[i] = (char)(0x80 | (code_point & 0x3F));
    out[0] = (char)(lead[length] | code_point);
    return length;
}

bool tl_utf8_valid(tl_slice text) {
    while (text.length) {
        uint32_t code;
        size_t length = tl_utf8_decode(text, &code);
        if (!length)
            return false;
        text = tl_slice_from(text, length);
    }
    return true;
}

/* How many leading bytes are printable ASCII other than `a` and `b`. */
static size_t plain_run(tl_slice text, char a, char b) {
    const uint64_t ones = 0x0101010101010101U;
    size_t at = 0;
    for (; at + 8 <= text.length; at += 8) {
        uint64_t word = tl_load64(text.data + at);
        uint64_t outside = word | (word + ones) | (word - ones * ' ');
        uint64_t named = ((word ^ ones * (uint8_t)a) - ones) | ((word ^ ones * (uint8_t)b) - ones);
        if ((outside | named) & ones * 0x80)
            break;
    }
    while (at < text.length && (uint8_t)(text.data[at] - ' ') < 0x5F && text.data[at] != a &&
           text.data[at] != b)
        at++;
    return at;
}

/* C0 and C1 controls, and the marks that reorder or break a line. */
static bool is_control(uint32_t code) {
    return code < ' ' || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void add_escaped(tl_buffer *out, tl_slice text, bool quotes) {
    while (text.length) {
        size_t length = quotes ? plain_run(text, '"', '\\') : plain_run(text, 0, 0);
        tl_buffer_add(out, (tl_slice){text.data, length});
        text = tl_slice_from(text, length);
        if (!text.length)
            return;
        uint32_t code;
        length = tl_utf8_decode(text, &code);
        if (!length)
            tl_buffer_add_string(out, TL_REPLACEMENT);
        else if (code == '"' || code == '\\')
            tl_buffer_add_string(out, code == '"' ? "\\\"" : "\\\\");
        else if (code == '\n' || code == '\t' || code == '\r')
            tl_buffer_add_string(out, code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\r");
        else if (is_control(code))
            tl_buffer_printf(out, "\\u%04x", code);
        else
            tl_buffer_add(out, (tl_slice){text.data, length});
        text = tl_slice_from(text, TL_MAX(length, 1));
    }
}

void tl_add_json_string(tl_buffer *out, tl_slice text) {
    tl_buffer_add_char(out, '"');
    add_escaped(out, text, true);
    tl_buffer_add_char(out, '"');
}

void tl_add_printable(tl_buffer *out, tl_slice text) {
    add_escaped(out, text, false);
}

/* The main wide and combining ranges. wcwidth would depend on the host's locale. */
static size_t cells(uint32_t code) {
    static const struct {
        uint32_t first, last, cells;
    } ranges[] = {{0x300, 0x36F, 0},   {0x1100, 0x115F, 2},   {0x200B, 0x200F, 0},  {0x2E80, 0xA4CF, 2},
                  {0xAC00, 0xD7A3, 2}, {0xF900, 0xFAFF, 2},   {0xFE00, 0xFE0F, 0},  {0xFF00, 0xFF60, 2},
                  {0xFFE0, 0xFFE6, 2}, {0x1F300, 0x1FAFF, 2}, {0x20000, 0x3FFFD, 2}};
    for (size_t i = 0; i < TL_COUNT(ranges) && code >= ranges[i].first; i++)
        if (code <= ranges[i].last)
            return ranges[i].cells;
    return 1;
}

static uint32_t take_character(tl_slice *text) {
    uint32_t code;
    size_t length = tl_utf8_decode(*text, &code);
    *text = tl_slice_from(*text, TL_MAX(length, 1));
    return code;
}

size_t tl_text_width(tl_slice text) {
    size_t width = plain_run(text, 0, 0);
    if (width == text.length)
        return width;
    for (text = tl_slice_from(text, width); text.length;)
        width += cells(take_character(&text));
    return width;
}

tl_slice tl_text_fit(tl_slice text, size_t width) {
    size_t used = 0;
    for (tl_slice rest = text; rest.length;) {
        const char *start = rest.data;
        used += cells(take_character(&rest));
        if (used > width)
            return tl_slice_between(text.data, start);
    }
    return text;
}

/* Takes one item other than * from the pattern. A [ that never closes is plain. */
static bool take_item(tl_slice *pattern, uint32_t code) {
    uint32_t item = take_character(pattern);
    if (item == '\\' && pattern->length)
        return take_character(pattern) == code;
    if (item != '[')
        return item == '?' || item == code;
    tl_slice set = *pattern;
    bool negated = set.length && (set.data[0] == '!' || set.data[0] == '^');
    bool found = false;
    set = tl_slice_from(set, negated);
    for (bool first = true; set.length && (first || set.data[0] != ']'); first = false) {
        uint32_t low = take_character(&set);
        uint32_t high = low;
        if (set.length >= 2 && set.data[0] == '-' && set.data[1] != ']') {
            set = tl_slice_from(set, 1);
            high = take_character(&set);
        }
        found |= code >= low && code <= high;
    }
    if (!set.length)
        return code == '[';
    *pattern = tl_slice_from(set, 1);
    return found != negated;
}

bool tl_glob_match(tl_slice pattern, tl_slice text) {
    /* Only the latest star needs to give way, which keeps the cost at pattern times text. */
    tl_slice after_star = {0};
    tl_slice retry = {0};
    while (text.length) {
        if (pattern.length && pattern.data[0] == '*') {
            pattern = after_star = tl_slice_from(pattern, 1);
            retry = text;
            if (!pattern.length)
                return true;
        } else if (!pattern.length || !take_item(&pattern, take_character(&text))) {
            if (!retry.length)
                return false;
            take_character(&retry);
            pattern = after_star;
            text = retry;
        }
    }
    while (pattern.length && pattern.data[0] == '*')
        pattern = tl_slice_from(pattern, 1);
    return !pattern.length;
}

enum { LONGEST_WORD = 40 };

/* Insertions, deletions, substitutions and swaps of neighbours; case is ignored. */
static size_t edit_distance(tl_slice a, tl_slice b) {
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.length; i++)
        for (size_t j = 0; j <= b.length; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            bool differs = tolower((unsigned char)a.data[i - 1]) != tolower((unsigned char)b.data[j - 1]);
            size_t best = TL_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = TL_MIN(best, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = TL_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a.length][b.length];
}

void tl_speller_offer(tl_speller *speller, const char *candidate) {
    tl_slice word = speller->word;
    tl_slice other = tl_slice_of(candidate);
    if (word.length > LONGEST_WORD || other.length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(word, other);
    bool abbreviates = TL_MIN(word.length, other.length) >= 3 &&
                       (tl_slice_starts(word, other) || tl_slice_starts(other, word));
    if ((distance <= (word.length + 1) / 3 || abbreviates) &&
        (!speller->best || distance < speller->distance)) {
        speller->best = candidate;
        speller->distance = distance;
    }
}

const char *tl_speller_hint(tl_speller *speller, const char *prefix) {
    if (!speller->best)
        return "";
    snprintf(speller->hint, sizeof speller->hint, "; did you mean '%s%s'?", prefix, speller->best);
    return speller->hint;
}

const char *tl_closest_word(const char *word, const char *const *candidates, size_t count) {
    tl_speller speller = {.word = tl_slice_of(word)};
    for (size_t i = 0; i < count; i++)
        tl_speller_offer(&speller, candidates[i]);
    return speller.best;
}
