#include "base/keywords.h"

static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c | 0x20 : c;
}

static bool has_at(tl_slice text, size_t offset, tl_slice word) {
    for (size_t i = 0; i < word.length; i++)
        if (lower(text.data[offset + i]) != lower(word.data[i]))
            return false;
    return true;
}

static bool find(tl_slice text, const char *words, bool at_start, bool is_whole) {
    while (*words) {
        tl_slice word = {words, strcspn(words, " ")};
        words += word.length + (words[word.length] != 0);
        if (word.length > text.length || (is_whole && word.length != text.length))
            continue;
        size_t last = at_start ? 0 : text.length - word.length;
        int initial = word.data[0] | 0x20;
        for (size_t at = 0; at <= last; at++)
            if ((!word.length || (text.data[at] | 0x20) == initial) && has_at(text, at, word))
                return true;
    }
    return false;
}

bool tl_is_word(tl_slice text, const char *words) {
    return find(text, words, true, true);
}

bool tl_starts_with_word(tl_slice text, const char *words) {
    return find(text, words, true, false);
}

bool tl_holds_word(tl_slice text, const char *words) {
    return find(text, words, false, false);
}
