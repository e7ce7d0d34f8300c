#include "formats/chrome/places.h"

#include "formats/chrome/keeping.h"
#include "formats/dftracer/records.h"

enum { COLUMNS_OF_PLACES = TL_NEED_HOST | TL_NEED_FILE | TL_NEED_RECORD };
/* A search that cannot fetch its slot ahead keeps to this many, which stay in the cache. */
enum { NEAR_SLOTS = 1024 };

/* `args` is padded. */
TL_INLINE tl_recent_args *slot_of(tl_recent_args *slots, size_t count, tl_slice args) {
    size_t length = args.length <= TL_LONGEST_RECENT_ARGS ? args.length : 0;
    uint64_t sum = 0;
    for (size_t at = 0; at + 8 <= length; at += 8)
        sum = (sum << 7 | sum >> 57) + tl_load64(args.data + at);
    sum += length >= 8 ? tl_load64(args.data + length - 8) : 0;
    return &slots[tl_hash_mix(sum, length) % count];
}

/* Says whether the slot already tells of `args`, which is not empty. If not, the caller must fill it. */
TL_INLINE bool recall(tl_recent_args *slot, tl_slice args) {
    size_t length = args.length <= TL_LONGEST_RECENT_ARGS ? args.length : 0;
    if (length && slot->length == length && !memcmp(slot->text, args.data, length))
        return true;
    slot->length = (uint16_t)length;
    memcpy(slot->text, args.data, length);
    return false;
}

static void learn_places(tl_parser *parser, tl_slice args, tl_recent_args *slot) {
    unsigned columns = parser->piece->batch.columns;
    tl_event event = {.args = args};
    slot->is_sound = !(columns & (TL_NEED_HOST | TL_NEED_FILE)) ||
                     tl_dftracer_places(&parser->json, parser->strings, columns, &event);
    slot->host = event.host;
    slot->file = event.file;
    slot->may_have_hashes = columns & TL_NEED_RECORD && tl_may_have_hashes(args);
}

void tl_read_places(tl_parser *parser, const char *brace, tl_event *event) {
    unsigned columns = parser->piece->batch.columns;
    if (!(columns & COLUMNS_OF_PLACES) || !event->args.length)
        return;
    tl_recent_args *slot = slot_of(parser->recent_args, NEAR_SLOTS, event->args);
    if (!recall(slot, event->args))
        learn_places(parser, event->args, slot);
    event->host = slot->host;
    event->file = slot->file;
    event->definitions = slot->may_have_hashes;
    if (!slot->is_sound && !(columns & TL_NEED_ARGS))
        tl_parser_problem(parser, TL_PROBLEM_BAD_ARGS, brace); /* else counted on delivery */
}

/* A stretch of rows at a time, so that their slots wait for memory together. */
void tl_add_places(tl_parser *parser, size_t first) {
    enum { STRETCH = 32, CACHE_LINE = 64 };
    tl_batch *batch = &parser->piece->batch;
    for (; batch->args && batch->columns & COLUMNS_OF_PLACES && first < batch->count; first += STRETCH) {
        size_t count = TL_MIN(batch->count - first, STRETCH);
        tl_recent_args *slots[STRETCH];
        for (size_t i = 0; i < count; i++) {
            slots[i] = slot_of(parser->recent_args, TL_RECENT_ARGS, batch->args[first + i]);
            __builtin_prefetch(slots[i]);
            __builtin_prefetch((char *)slots[i] + CACHE_LINE);
        }
        for (size_t i = 0, row = first; i < count; i++, row++) {
            if (!batch->args[row].length)
                continue;
            if (!recall(slots[i], batch->args[row]))
                learn_places(parser, batch->args[row], slots[i]);
            if (batch->host)
                batch->host[row] = slots[i]->host;
            if (batch->file)
                batch->file[row] = slots[i]->file;
            if (batch->definitions)
                batch->definitions[row] = slots[i]->may_have_hashes;
        }
    }
}
