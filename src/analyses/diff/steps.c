/* PyTorch numbers the names of its steps, and so every path below them. */
#include "analyses/diff/diff.h"

#define STEP "ProfilerStep#"

/* The digits of the step in a name or a path; none if it has no step. */
static tl_slice number_in(tl_slice name) {
    const char *step = tl_slice_find(name, STEP);
    tl_slice number = {step ? step + strlen(STEP) : name.data, 0};
    while (step && tl_slice_end(number) < tl_slice_end(name) && tl_is_digit(*tl_slice_end(number)))
        number.length++;
    return number;
}

static bool have_same_steps(diff_side *sides) {
    tl_map steps = tl_map_make(1, sizeof(unsigned)); /* hash of the number -> a bit for each side */
    for (size_t side = 0; side < DIFF_SIDES; side++)
        for (size_t i = 0; i < sides[side].entries.count; i++) {
            tl_slice number = number_in(sides[side].entries.items[i].name);
            unsigned *bits =
                number.length ? tl_map_put(&steps, &(uint64_t){tl_hash_slice(number)}) : &(unsigned){0};
            sides[side].text.failed |= !bits;
            if (bits)
                *bits |= 1U << side;
        }
    bool are_same = true;
    for (size_t i = 0; i < steps.count; i++)
        are_same &= *(unsigned *)tl_map_value(&steps, i) == (1U << DIFF_SIDES) - 1;
    tl_map_free(&steps);
    return are_same;
}

static double squares_of(const diff_entry *entry) {
    return entry->size > 1 ? entry->deviation * entry->deviation * (entry->size - 1) : 0;
}

/* Percentiles of parts do not give that of the whole. */
static void join(diff_entry *into, const diff_entry *from) {
    double size = into->size + from->size;
    double squares = squares_of(into) + squares_of(from) +
                     pow(into->mean - from->mean, 2) * into->size * from->size / size;
    into->count = tl_number_value(tl_number_or_nan(into->count) + tl_number_or_nan(from->count));
    into->total = tl_number_value(tl_number_or_nan(into->total) + tl_number_or_nan(from->total));
    into->mean = (into->mean * into->size + from->mean * from->size) / size;
    into->self += from->self;
    into->percentile = into->low = into->high = NAN;
    into->deviation = sqrt(squares / (size - 1));
    into->size = size;
}

static void join_side(diff_side *side) {
    diff_entry *entries = side->entries.items;
    tl_buffer text = {0};
    for (size_t i = 0; i < side->entries.count; i++) {
        tl_slice number = number_in(entries[i].name);
        if (!number.length)
            continue;
        text.length = 0;
        tl_buffer_add(&text, tl_slice_between(entries[i].name.data, number.data));
        tl_buffer_add_char(&text, '*');
        tl_buffer_add(&text, tl_slice_between(tl_slice_end(number), tl_slice_end(entries[i].name)));
        entries[i].name = tl_arena_copy(&side->text, tl_buffer_slice(&text));
    }
    side->text.failed |= text.failed;
    tl_buffer_free(&text);
    diff_sort_entries(side);
    size_t kept = 0;
    for (size_t i = 0; i < side->entries.count; i++)
        if (kept && tl_slice_has(entries[i].name, STEP "*") &&
            !diff_compare_entries(&entries[kept - 1], &entries[i]))
            join(&entries[kept - 1], &entries[i]);
        else
            entries[kept++] = entries[i];
    side->entries.count = kept;
}

bool diff_join_steps(diff_side *sides) {
    if (have_same_steps(sides))
        return false;
    for (size_t side = 0; side < DIFF_SIDES; side++)
        join_side(&sides[side]);
    return true;
}
