#include "analyses/diff/diff.h"

#include "model/order.h"

static tl_value name_or_variant(const void *item, size_t index, const void *context) {
    (void)context;
    const diff_entry *entry = item;
    return tl_text(index ? entry->variant : entry->name);
}

void diff_sort_entries(diff_side *side) {
    tl_order_items(&(tl_order){name_or_variant, NULL, 2}, side->entries.items, side->entries.count,
                   sizeof(diff_entry), 0);
}

int diff_compare_entries(const void *left, const void *right) {
    const diff_entry *a = left;
    const diff_entry *b = right;
    int order = tl_slice_compare(a->name, b->name);
    return order ? order : tl_slice_compare(a->variant, b->variant);
}

/* How many entries, from that one on, have the name. */
static size_t count_named(const diff_side *side, size_t first, tl_slice name) {
    size_t end = first;
    while (end < side->entries.count && tl_slice_equal(side->entries.items[end].name, name))
        end++;
    return end - first;
}

/* Version 2 of a model is held against version 1, unless a side has both. */
static bool pair_entries(const diff_side *sides, diff_pairs *pairs) {
    size_t at[DIFF_SIDES] = {0};
    for (diff_pair last = {0};;) {
        diff_pair pair = {0};
        for (size_t side = 0; side < DIFF_SIDES; side++)
            pair.entries[side] =
                at[side] < sides[side].entries.count ? &sides[side].entries.items[at[side]] : NULL;
        const diff_entry *base = pair.entries[DIFF_BASE];
        const diff_entry *next = pair.entries[DIFF_NEW];
        if (!base && !next)
            return true;
        int order = base && next ? diff_compare_entries(base, next) : !base - !next;
        tl_slice name = (order > 0 ? next : base)->name;
        pair.has_variants = (last.has_variants && tl_slice_equal(diff_either(&last)->name, name)) ||
                            count_named(&sides[DIFF_BASE], at[DIFF_BASE], name) > 1 ||
                            count_named(&sides[DIFF_NEW], at[DIFF_NEW], name) > 1;
        if (order && (pair.has_variants || !base || !next || !tl_slice_equal(base->name, next->name)))
            pair.entries[order > 0 ? DIFF_BASE : DIFF_NEW] = NULL;
        for (size_t side = 0; side < DIFF_SIDES; side++)
            at[side] += pair.entries[side] != NULL;
        if (!tl_array_push(pairs, last = pair))
            return false;
    }
}

static double value_of(const diff_entry *entry, diff_metric metric) {
    if (!entry)
        return metric == DIFF_MEAN || metric == DIFF_PERCENTILE ? NAN : 0;
    const double values[] = {[DIFF_TOTAL] = tl_number_or_nan(entry->total),
                             [DIFF_MEAN] = entry->mean,
                             [DIFF_SELF] = entry->self,
                             [DIFF_COUNT] = tl_number_or_nan(entry->count),
                             [DIFF_PERCENTILE] = entry->percentile};
    return values[metric];
}

/* What makes a row large or small. */
static double size_of(const diff_plan *plan, const diff_entry *entry) {
    return fmax(
        value_of(entry, plan->metric == DIFF_COUNT || plan->metric == DIFF_SELF ? plan->metric : DIFF_TOTAL),
        0);
}

static void measure(const diff_plan *plan, diff_pair *pair) {
    const diff_entry *base = pair->entries[DIFF_BASE];
    const diff_entry *next = pair->entries[DIFF_NEW];
    pair->values[DIFF_BASE] = value_of(base, plan->metric);
    pair->values[DIFF_NEW] = value_of(next, plan->metric);
    double change = pair->values[DIFF_NEW] - pair->values[DIFF_BASE];
    pair->verdict = !base           ? DIFF_ADDED
                    : !next         ? DIFF_GONE
                    : isnan(change) ? DIFF_UNKNOWN
                    : change > 0    ? DIFF_ROSE
                    : change < 0    ? DIFF_FELL
                                    : DIFF_SAME;
    bool is_known = base && next && !isnan(change);
    pair->chance = is_known ? diff_chance(plan, base, next) : NAN;
    double size = pair->size = fmax(size_of(plan, base), size_of(plan, next));
    double value = fmax(pair->values[DIFF_BASE], pair->values[DIFF_NEW]);
    pair->weight = !base || !next ? size : is_known && value > 0 ? size * fabs(change) / value : 0;
}

static tl_value chance_of(const void *pair, size_t index, const void *context) {
    (void)index;
    (void)context;
    return tl_real(((const diff_pair *)pair)->chance);
}

/* Holm's method: among hundreds of names some always look changed, so the confidence is for all together. */
static void mark_noise(const diff_plan *plan, diff_pairs *pairs) {
    tl_order_items(&(tl_order){chance_of, NULL, 1}, pairs->items, pairs->count, sizeof *pairs->items, 0);
    size_t tested = 0;
    while (tested < pairs->count && !isnan(pairs->items[tested].chance))
        tested++;
    bool is_noise = false;
    for (size_t i = 0; i < tested; i++) {
        diff_pair *pair = &pairs->items[i];
        is_noise |= pair->chance * (double)(tested - i) > 1 - plan->confidence;
        if (is_noise && pair->verdict != DIFF_SAME)
            pair->verdict = DIFF_NOISE;
    }
}

static double amount_of(diff_amount amount, double whole) {
    return amount.ns + whole * amount.percent / 100;
}

/* A new name has no base of its own, and is held against the largest one. */
static bool crosses(const diff_plan *plan, const diff_pair *pair, double largest) {
    if (pair->verdict == DIFF_ADDED)
        return (plan->threshold.ns > 0 ? pair->values[DIFF_NEW] : pair->weight) >
               amount_of(plan->threshold, largest);
    double base = pair->values[DIFF_BASE];
    return pair->values[DIFF_NEW] - base > amount_of(plan->threshold, base);
}

/* A change that chance can explain is still worth a look if it is far larger than the sure ones. */
static double importance_of(const diff_pair *pair) {
    return pair->verdict == DIFF_NOISE ? pair->weight / 10 : pair->weight;
}

/* The first three fields fall. */
static tl_value by_importance(const void *pair, size_t index, const void *context) {
    switch (index) {
    case 0: return tl_int(diff_fails(pair));
    case 1: return tl_real(importance_of(pair));
    case 2: return diff_either(pair)->total;
    default: return name_or_variant(diff_either(pair), index - 3, context);
    }
}

bool diff_judge(const diff_plan *plan, diff_side *sides, diff_pairs *pairs) {
    for (size_t side = 0; side < DIFF_SIDES; side++)
        diff_sort_entries(&sides[side]);
    if (!pair_entries(sides, pairs))
        return false;
    if (!pairs->count)
        return true;
    double largest = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        measure(plan, &pairs->items[i]);
        largest = fmax(largest, size_of(plan, pairs->items[i].entries[DIFF_BASE]));
    }
    if (plan->confidence > 0)
        mark_noise(plan, pairs);
    for (diff_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        pair->is_small = pair->size < amount_of(plan->floor, largest);
        pair->crosses = plan->gate && crosses(plan, pair, largest);
    }
    tl_order_items(&(tl_order){by_importance, NULL, 5, (1 << 3) - 1}, pairs->items, pairs->count,
                   sizeof *pairs->items, 0);
    return true;
}
