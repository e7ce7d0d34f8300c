/* What recent `args` said of places. A process makes the same call on the same file over and over, and
 * comparing the text costs a fifth of parsing it. */
#pragma once

#include "base/pool.h"

enum { TL_RECENT_ARGS = 1024, TL_LONGEST_RECENT_ARGS = 176 };

typedef struct {
    tl_string_id host, file;
    bool is_sound, may_have_hashes;
    uint16_t length;
    char text[TL_LONGEST_RECENT_ARGS];
} tl_recent_args;

/* `args` is padded, and not empty. Gives its slot, and says whether that already tells of it. */
static inline tl_recent_args *tl_recall_args(tl_recent_args *slots, tl_slice args, bool *is_known) {
    size_t length = args.length <= TL_LONGEST_RECENT_ARGS ? args.length : 0;
    uint64_t sum = 0;
    for (size_t at = 0; at + 8 <= length; at += 8)
        sum = (sum << 7 | sum >> 57) + tl_load64(args.data + at);
    sum += length >= 8 ? tl_load64(args.data + length - 8) : 0;
    tl_recent_args *slot = &slots[tl_hash_mix(sum, length) % TL_RECENT_ARGS];
    *is_known = length && slot->length == length && !memcmp(slot->text, args.data, length);
    if (!*is_known) {
        slot->length = (uint16_t)length;
        memcpy(slot->text, args.data, length);
    }
    return slot;
}
