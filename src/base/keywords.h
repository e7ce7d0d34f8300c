/* Tests text against a list of words with spaces between them, blind to ASCII case. */
#pragma once

#include "base/bytes.h"

bool tl_is_word(tl_slice text, const char *words);
bool tl_starts_with_word(tl_slice text, const char *words);
bool tl_holds_word(tl_slice text, const char *words);
