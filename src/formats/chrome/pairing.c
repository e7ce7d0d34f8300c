#include "formats/chrome/pairing.h"

#include "formats/chrome/handover.h"

#include <stdlib.h>

/* Past this, all that waits is flushed: memory stays bounded when ends never come. */
enum { MOST_HELD_BYTES = 64 << 20, NAME_SEARCH_DEPTH = 64, MOST_MERGED_BYTES = 4096, KEY_WORDS = 3 };

struct tl_waiting {
    tl_waiting *below;
    uint64_t key[KEY_WORDS];
    bool is_end;
    tl_event event;
    char text[]; /* of `extra`, and then of `args` */
};

tl_pairing tl_pairing_make(void) {
    return (tl_pairing){.stacks = tl_map_make(KEY_WORDS, sizeof(tl_waiting *))};
}

static size_t size_of(const tl_event *event) {
    return sizeof(tl_waiting) + event->extra.length + event->args.length +
           (event->args.length ? TL_PADDING : 0);
}

/* The column itself does not tell: it is NULL until the batch has had a row. */
static bool wants_args(const tl_piece *piece) {
    return piece->batch.columns & TL_NEED_ARGS;
}

static bool hold(tl_pairing *pairing, tl_waiting **stack, const uint64_t *key, const tl_mark *mark,
                 bool keep_args) {
    tl_event event = mark->event;
    if (!keep_args)
        event.args.length = 0;
    tl_waiting *waiting = stack ? malloc(size_of(&event)) : NULL;
    if (!waiting)
        return false;
    if (event.extra.length)
        memcpy(waiting->text, event.extra.data, event.extra.length);
    if (event.args.length)
        memcpy(waiting->text + event.extra.length, event.args.data, event.args.length);
    event.extra.data = waiting->text;
    event.args.data = waiting->text + event.extra.length;
    memcpy(waiting->key, key, sizeof waiting->key);
    waiting->below = *stack;
    waiting->is_end = mark->type == TL_MARK_END;
    waiting->event = event;
    *stack = waiting;
    pairing->held_bytes += size_of(&event);
    pairing->is_overfull |= pairing->held_bytes * pairing->share > MOST_HELD_BYTES;
    return true;
}

static bool has_members(tl_slice object) {
    return object.length && *tl_json_skip_gap(object.data + 1, tl_slice_end(object)) != '}';
}

static bool has_key(tl_slice object, tl_slice key) {
    for (tl_json_items items = tl_json_items_of(object); tl_json_next(&items);)
        if (tl_slice_equal(items.key.text, key))
            return true;
    return false;
}

/* The end's value of a key holds. Large objects keep both, and readers of JSON take the last. */
static tl_slice merge_args(tl_buffer *out, tl_slice begin, tl_slice end) {
    if (!has_members(begin) || !has_members(end))
        return has_members(end) ? end : begin;
    out->length = 0;
    tl_buffer_add_char(out, '{');
    tl_json_items items = tl_json_items_of(begin);
    while (tl_json_next(&items))
        if (end.length > MOST_MERGED_BYTES || !has_key(end, items.key.text)) {
            tl_buffer_add(out, tl_slice_between(items.key.text.data - 1, items.cursor.at));
            tl_buffer_add_char(out, ',');
        }
    tl_buffer_add(out, tl_slice_from(end, 1));
    return items.broken || out->failed ? begin : tl_buffer_slice(out);
}

/* Either may be NULL. */
static bool add_span(tl_pairing *pairing, const tl_event *begin, const tl_event *end, tl_piece *piece) {
    tl_event span = begin ? *begin : *end;
    if (begin && end) {
        if (__builtin_sub_overflow(end->ts, begin->ts, &span.dur)) {
            span.dur = TL_NONE;
            tl_problems_add(&piece->problems, TL_PROBLEM_BAD_DURATION, span.position, 1);
        }
        span.file = end->file ? end->file : span.file;
        span.host = end->host ? end->host : span.host;
        span.args = wants_args(piece) ? merge_args(&pairing->merged_args, begin->args, end->args) : span.args;
    } else {
        tl_problems_add(&piece->problems, begin ? TL_PROBLEM_NO_END : TL_PROBLEM_NO_BEGIN, span.position, 1);
    }
    if (wants_args(piece))
        span.args = tl_arena_copy(&piece->batch.text, span.args);
    span.extra = span.extra.length ? tl_arena_copy(&piece->batch.text, span.extra) : (tl_slice){0};
    return tl_batch_append(&piece->batch, &span) && !pairing->merged_args.failed;
}

/* The link to the begin that an end closes: the nearest of its name, else the latest. NULL if that one
 * starts after the end. */
static tl_waiting **find_begin(tl_waiting **stack, const tl_event *end) {
    tl_waiting **link = stack;
    for (int depth = 0; *link && end->name && depth < NAME_SEARCH_DEPTH; depth++, link = &(*link)->below)
        if ((*link)->event.name == end->name && (*link)->event.ts <= end->ts)
            return link;
    return *stack && (*stack)->event.ts <= end->ts ? stack : NULL;
}

static bool close_begin(tl_pairing *pairing, tl_waiting **link, const tl_event *end, tl_piece *piece) {
    tl_waiting *begin = *link;
    *link = begin->below;
    bool misnamed =
        end->name && end->name != begin->event.name && tl_pool_text(piece->batch.pool, end->name).length;
    tl_problems_add(&piece->problems, TL_PROBLEM_WRONG_END, end->position, misnamed);
    bool added = add_span(pairing, &begin->event, end, piece);
    pairing->held_bytes -= size_of(&begin->event);
    free(begin);
    return added;
}

static void move_all(tl_waiting **from, tl_waiting **to) {
    while (*from) {
        tl_waiting *waiting = *from;
        *from = waiting->below;
        waiting->below = *to;
        *to = waiting;
    }
}

bool tl_pairing_add(tl_pairing *pairing, const tl_mark *mark, tl_piece *piece) {
    const tl_event *event = &mark->event;
    uint64_t key[KEY_WORDS] = {mark->track, mark->track ? event->name : (uint64_t)event->pid,
                               mark->track ? 0 : (uint64_t)event->tid};
    if (pairing->held_bytes > MOST_HELD_BYTES) {
        tl_problems_add(&piece->problems, TL_PROBLEM_MANY_WAITING, event->position, 1);
        if (!tl_pairing_flush(pairing, piece))
            return false;
    }
    if (mark->type == TL_MARK_BEGIN)
        return hold(pairing, tl_map_put(&pairing->stacks, key), key, mark, wants_args(piece));
    tl_waiting **stack = tl_map_find(&pairing->stacks, key);
    tl_waiting **link = stack ? find_begin(stack, event) : NULL;
    /* An unseen begin may bear the end's name. What it leaves of this stack is then for the join to say. */
    if (pairing->lacks_earlier && stack && event->name && (!link || (*link)->event.name != event->name)) {
        move_all(stack, &pairing->set_aside);
        tl_map_remove(&pairing->stacks, key);
        link = NULL;
    }
    if (!link)
        return hold(pairing, &pairing->set_aside, key, mark, wants_args(piece));
    bool added = close_begin(pairing, link, event, piece);
    if (!*stack)
        tl_map_remove(&pairing->stacks, key);
    return added;
}

/* Empties the state into one list. */
static tl_waiting *take_all(tl_pairing *pairing) {
    tl_waiting *all = pairing->set_aside;
    for (size_t i = 0; i < pairing->stacks.count; i++)
        move_all(tl_map_value(&pairing->stacks, i), &all);
    pairing->set_aside = NULL;
    tl_map_free(&pairing->stacks);
    return all;
}

static void free_list(tl_waiting *list) {
    while (list) {
        tl_waiting *below = list->below;
        free(list);
        list = below;
    }
}

static int by_key_and_time(const void *left, const void *right) {
    const tl_waiting *a = *(tl_waiting *const *)left;
    const tl_waiting *b = *(tl_waiting *const *)right;
    int order = memcmp(a->key, b->key, sizeof a->key);
    order = order ? order : TL_ORDER(a->event.ts, b->event.ts);
    order = order ? order : TL_ORDER(a->is_end, b->is_end);
    return order ? order : TL_ORDER(a->event.position, b->event.position);
}

/* Takes over the items, which share a key. */
static bool pair_sorted(tl_pairing *pairing, tl_waiting **items, size_t count, tl_piece *piece) {
    tl_waiting *stack = NULL;
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        tl_waiting *next = items[i];
        if (!next->is_end) {
            next->below = stack;
            stack = next;
            continue;
        }
        tl_waiting **link = find_begin(&stack, &next->event);
        ok &= link ? close_begin(pairing, link, &next->event, piece)
                   : add_span(pairing, NULL, &next->event, piece);
        free(next);
    }
    for (const tl_waiting *open = stack; open; open = open->below)
        ok &= add_span(pairing, &open->event, NULL, piece);
    free_list(stack);
    return ok;
}

typedef TL_ARRAY(tl_waiting *) waiting_list;

/* Empties the state into `sorted`. Without memory, it is false and they are freed. */
static bool take_sorted(tl_pairing *pairing, int (*order)(const void *, const void *), waiting_list *sorted) {
    tl_waiting *all = take_all(pairing);
    for (tl_waiting *waiting = all; waiting; waiting = waiting->below)
        if (!tl_array_push(sorted, waiting)) {
            free_list(all);
            sorted->count = 0;
            return false;
        }
    if (sorted->count)
        qsort(sorted->items, sorted->count, sizeof(tl_waiting *), order);
    return true;
}

bool tl_pairing_flush(tl_pairing *pairing, tl_piece *piece) {
    waiting_list sorted = {0};
    bool ok = take_sorted(pairing, by_key_and_time, &sorted);
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        while (end < sorted.count &&
               !memcmp(sorted.items[end]->key, sorted.items[first]->key, sizeof(uint64_t[KEY_WORDS])))
            end++;
        ok &= pair_sorted(pairing, sorted.items + first, end - first, piece);
    }
    free(sorted.items);
    pairing->held_bytes = 0;
    return ok;
}

static int by_position(const void *left, const void *right) {
    return TL_ORDER((*(tl_waiting *const *)left)->event.position,
                    (*(tl_waiting *const *)right)->event.position);
}

void tl_pairing_hand_over(tl_pairing *pairing, const tl_pool *pool, tl_buffer *out) {
    waiting_list sorted = {0};
    out->failed |= !take_sorted(pairing, by_position, &sorted);
    for (size_t i = 0; i < sorted.count; i++) {
        tl_waiting *waiting = sorted.items[i];
        tl_mark_save(out, pool,
                     &(tl_mark){.type = waiting->is_end ? TL_MARK_END : TL_MARK_BEGIN,
                                .track = waiting->key[0],
                                .event = waiting->event});
        free(waiting);
    }
    free(sorted.items);
}

void tl_pairing_free(tl_pairing *pairing) {
    free_list(take_all(pairing));
    tl_buffer_free(&pairing->merged_args);
}
