#include "formats/chrome/shape.h"

enum { FORGET_AFTER = 1 << 16, FREE_LESSONS = 256, LONGEST_CONSTANT = 24 };

typedef struct {
    tl_hole_kind kind;
    tl_slice text;
    bool must_vary;
} hole;

typedef struct {
    hole items[TL_MAX_HOLES];
    size_t count; /* may pass the capacity */
} hole_list;

static void add_hole(hole_list *holes, hole found) {
    if (holes->count < TL_MAX_HOLES)
        holes->items[holes->count] = found;
    holes->count++;
}

static void add_digit_runs(hole_list *holes, tl_slice number) {
    for (size_t at = 0; at < number.length; at++) {
        size_t start = at;
        while (at < number.length && tl_is_digit(number.data[at]))
            at++;
        if (at > start)
            add_hole(holes, (hole){TL_HOLE_DIGITS, {number.data + start, at - start}, false});
    }
}

static void find_holes(const tl_parsed *parsed, hole_list *holes) {
    for (size_t i = 0; i < parsed->member_count; i++) {
        tl_slot slot = parsed->members[i].slot;
        tl_json_token value = parsed->members[i].value;
        if (slot == TL_SLOT_PH || value.type == TL_JSON_WORD)
            continue;
        bool quoted_number = slot >= TL_SLOT_PID && slot <= TL_SLOT_DUR &&
                             parsed->layout.places[slot].plain &&
                             tl_record_text(&parsed->record, slot).data == value.text.data;
        if (value.type == TL_JSON_NUMBER || quoted_number)
            add_digit_runs(holes, value.text);
        else if (value.type == TL_JSON_STRING)
            add_hole(holes,
                     (hole){TL_HOLE_STRING, value.text, value.dirty || value.text.length > LONGEST_CONSTANT});
        else
            add_hole(holes,
                     (hole){value.type == TL_JSON_OBJECT ? TL_HOLE_OBJECT : TL_HOLE_ARRAY, value.text, true});
    }
}

static uint64_t hash_skeleton(const hole_list *holes, const char *start, const char *end) {
    uint64_t hash = 0;
    for (size_t i = 0; i < holes->count; i++) {
        hash = tl_hash_mix(hash + holes->items[i].kind,
                           tl_hash_slice(tl_slice_between(start, holes->items[i].text.data)));
        start = tl_slice_end(holes->items[i].text);
    }
    return tl_hash_mix(hash, tl_hash_slice(tl_slice_between(start, end)));
}

typedef struct {
    tl_shape *shape;
    const char *starts[TL_MAX_STEPS + 1]; /* of each step, in the example */
    const char *at;
    bool is_open; /* the last step can take more bytes */
} builder;

static bool add_bytes(builder *b, const char *end, bool any_digit) {
    tl_shape *shape = b->shape;
    for (; b->at < end; b->at++) {
        if (!b->is_open || shape->steps[shape->step_count - 1].length == TL_STEP_BYTES) {
            if (shape->step_count == TL_MAX_STEPS)
                return false;
            size_t fresh = shape->step_count++;
            shape->steps[fresh] = (tl_step){.is_steady = true};
            memset(shape->steps[fresh].range, 0xFF, TL_STEP_BYTES);
            b->starts[fresh] = b->at;
            b->is_open = true;
        }
        tl_step *step = &shape->steps[shape->step_count - 1];
        size_t byte = step->length++;
        step->low[byte] = (uint8_t)(any_digit ? '0' : *b->at);
        step->range[byte] = any_digit ? 9 : 0;
    }
    return true;
}

/* An empty hole starts where the next step does, so a beginning takes the earlier of two anchors. */
static tl_spot spot_of(const builder *b, const char *at, bool is_beginning) {
    uint32_t step = 0;
    while (step + 1 < b->shape->step_count && b->starts[step + 1] + is_beginning <= at)
        step++;
    return (tl_spot){step, (uint32_t)(at - b->starts[step])};
}

static void move_layout(const builder *b, const tl_parsed *parsed) {
    const tl_record *record = &parsed->record;
    tl_record_layout *layout = &b->shape->layout;
    *layout = parsed->layout;
    layout->brace = spot_of(b, record->anchors[0], false);
    for (size_t i = 0; i < layout->other_count; i++) {
        layout->others[i].begin = spot_of(b, tl_record_at(record, layout->others[i].begin), true);
        layout->others[i].end = spot_of(b, tl_record_at(record, layout->others[i].end), false);
    }
    for (tl_slot slot = 0; slot < TL_SLOT_COUNT; slot++) {
        tl_place *place = &layout->places[slot];
        if (place->type == TL_JSON_ABSENT)
            continue;
        place->begin = spot_of(b, tl_record_at(record, place->begin), true);
        place->end = spot_of(b, tl_record_at(record, place->end), false);
        place->plain &= slot >= TL_SLOT_PID && slot <= TL_SLOT_DUR;
        place->point = place->plain ? spot_of(b, tl_record_at(record, place->point), false) : place->end;
    }
}

static bool is_flat_object(const hole *h) {
    if (h->kind != TL_HOLE_OBJECT)
        return false;
    for (const char *at = h->text.data + 1; at + 1 < tl_slice_end(h->text); at++)
        if (*at == '{' || *at == '}' || *at == '\\' || *at == '\n')
            return false;
    return true;
}

static bool build(tl_shape *shape, const hole_list *holes, const tl_parsed *parsed, tl_slice example) {
    builder b = {.shape = shape, .at = example.data};
    shape->step_count = shape->uses = 0;
    for (size_t i = 0; i < holes->count; i++) {
        const hole *next = &holes->items[i];
        if (!add_bytes(&b, next->text.data, false))
            return false;
        if (shape->varying >> i & 1) {
            shape->steps[shape->step_count - 1].hole =
                is_flat_object(next) ? TL_HOLE_FLAT_OBJECT : next->kind;
            b.at = tl_slice_end(next->text);
            b.is_open = false;
        } else if (!add_bytes(&b, tl_slice_end(next->text), next->kind == TL_HOLE_DIGITS)) {
            return false;
        }
    }
    if (!add_bytes(&b, tl_slice_end(example), false))
        return false;
    shape->steps[shape->step_count - 1].hole = TL_HOLE_END;
    move_layout(&b, parsed);
    return true;
}

/* Moves the shape of that skeleton, or else an unused or the stalest one, to the front. */
static tl_shape *claim(tl_shapes *shapes, uint64_t skeleton, bool *known) {
    size_t at = 0;
    while (at < shapes->count && shapes->recent[at]->skeleton != skeleton)
        at++;
    *known = at < shapes->count;
    if (at == TL_MAX_SHAPES)
        at--;
    else if (!*known)
        shapes->recent[shapes->count++] = &shapes->store[at];
    tl_shape *shape = shapes->recent[at];
    for (; at > 0; at--)
        shapes->recent[at] = shapes->recent[at - 1];
    return shapes->recent[0] = shape;
}

void tl_shapes_learn(tl_shapes *shapes, const tl_parsed *parsed, const char *start, const char *end) {
    /* Where records never repeat, learning only costs. */
    bool pays = ++shapes->missed <= FREE_LESSONS + shapes->matched / 4 || shapes->missed % 64 == 0;
    if (!pays || parsed->member_count > TL_COUNT(parsed->members))
        return;
    hole_list holes;
    holes.count = 0;
    find_holes(parsed, &holes);
    if (holes.count > TL_MAX_HOLES)
        return;
    bool known;
    uint64_t skeleton = hash_skeleton(&holes, start, end);
    tl_shape *shape = claim(shapes, skeleton, &known);
    if (!known) {
        shape->skeleton = skeleton;
        shape->varying = 0;
        shape->successor = shape;
    }
    for (size_t i = 0; i < holes.count; i++) {
        const hole *next = &holes.items[i];
        uint64_t filling =
            next->kind == TL_HOLE_STRING && !next->must_vary ? tl_hash_slice(next->text) : next->text.length;
        shape->varying |= (uint32_t)(next->must_vary || (known && shape->fillings[i] != filling)) << i;
        shape->fillings[i] = filling;
    }
    if (!build(shape, &holes, parsed, tl_slice_between(start, end))) {
        /* Too long to predict. An object cannot start with a zero byte, so this never matches. */
        shape->steps[0] = (tl_step){.hole = TL_HOLE_OBJECT};
        shape->step_count = 1;
    }
    shapes->last = shape;
}

void tl_shapes_age(tl_shapes *shapes) {
    if (shapes->matched + shapes->missed < FORGET_AFTER)
        return;
    shapes->count = shapes->matched = shapes->missed = 0;
    shapes->last = NULL;
}
