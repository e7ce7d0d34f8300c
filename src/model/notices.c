#include "model/notices.h"

#include <stdlib.h>

static const char *const kind_names[] = {"truncated", "damaged", "repaired",   "lost",      "unreadable",
                                         "skipped",   "empty",   "unfinished", "ambiguous", "unknown"};
_Static_assert(TL_COUNT(kind_names) == TL_NOTICE_UNKNOWN + 1, "a name for each kind");

static void append(tl_notices *notices, tl_notice notice) {
    char *copy = strdup(notice.message);
    notice.message = copy;
    if (!copy || !tl_array_push(&notices->list, notice)) {
        free(copy);
        notices->failed = true;
    }
}

void tl_notices_add(tl_notices *notices, tl_notice_kind kind, const char *path, int64_t offset,
                    uint64_t count, const char *message) {
    if (!count)
        return;
    /* Repeats come soon after each other, and searching further would be quadratic in the files. */
    for (size_t i = notices->list.count - TL_MIN(notices->list.count, 64); i < notices->list.count; i++) {
        tl_notice *known = &notices->list.items[i];
        if (known->kind == kind_names[kind] && known->path == path && !strcmp(known->message, message)) {
            known->count += count;
            known->offset = TL_MIN(known->offset, offset);
            return;
        }
    }
    append(notices, (tl_notice){kind_names[kind], path, offset, count, message});
}

void tl_notices_copy(tl_notices *into, const tl_notices *from) {
    into->failed |= from->failed;
    for (size_t i = 0; i < from->list.count; i++)
        append(into, from->list.items[i]);
}

void tl_notices_move(tl_notices *into, tl_notices *from) {
    if (from->failed || !tl_array_reserve(&into->list, into->list.count + from->list.count)) {
        into->failed = true;
    } else {
        for (size_t i = 0; i < from->list.count; i++)
            into->list.items[into->list.count++] = from->list.items[i];
        from->list.count = 0;
    }
    tl_notices_free(from);
}

void tl_notices_free(tl_notices *notices) {
    for (size_t i = 0; i < notices->list.count; i++)
        free((char *)notices->list.items[i].message);
    free(notices->list.items);
    *notices = (tl_notices){0};
}

const tl_notice *tl_notices_first_harm(const tl_notices *notices) {
    for (size_t i = 0; i < notices->list.count; i++)
        for (size_t kind = 0; kind <= TL_NOTICE_UNREADABLE; kind++)
            if (notices->list.items[i].kind == kind_names[kind])
                return &notices->list.items[i];
    return NULL;
}
