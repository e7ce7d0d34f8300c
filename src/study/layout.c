/* Lists each component's own choices, and then tries their combinations. */
#include "study/layout.h"

#include <math.h>
#include <stdlib.h>

/* About a second's work, and some tens of megabytes. */
enum { MOST_STEPS = 200000000, MOST_CHOICES = 2000000, MOST_LAYOUTS = 200000 };

/* So that 12/416 of 416 is 12, whichever way the division rounded. */
#define SLACK (1 + 1e-12)

typedef TL_ARRAY(study_grid) grids;

typedef struct {
    const study_layout_rule *rule;
    int64_t cores, most_idle, steps;
    grids choices[STUDY_MOST_COMPONENTS]; /* each by rising cores */
    study_layout current;
    study_layouts *found;
    tl_error *error;
} search;

static int64_t cores_of(study_grid grid) {
    return grid.x * grid.y;
}

static int64_t share_of(const search *s, double share) {
    return (int64_t)(share * (double)s->cores * SLACK);
}

static bool is_within(study_range range, double number) {
    return number >= range.low && number <= range.high;
}

static bool give_up(const search *s) {
    return tl_fail(s->error, TL_ERROR_LIMIT,
                   "there are too many ways to split %lld cores (the limits are %d layouts and %d trials); "
                   "narrow the components' 'share', 'cores' or 'grid'",
                   (long long)s->cores, MOST_LAYOUTS, MOST_STEPS);
}

static int by_cores(const void *left, const void *right) {
    return TL_ORDER(cores_of(*(const study_grid *)left), cores_of(*(const study_grid *)right));
}

static bool allows(const study_component *component, study_grid grid) {
    return cores_of(grid) % component->multiple_of == 0 && component->divides % cores_of(grid) == 0 &&
           is_within(component->cores, (double)cores_of(grid)) &&
           is_within(component->x_minus_y, (double)(grid.x - grid.y));
}

static bool list_choices(search *s, const study_component *component, grids *choices) {
    int64_t least = share_of(s, component->share.low);
    int64_t most = TL_MIN(TL_MAX(share_of(s, component->share.high), 1), (int64_t)component->cores.high);
    int64_t tallest = component->is_grid ? most : 1;
    for (int64_t y = component->y_multiple_of; y <= tallest; y += component->y_multiple_of) {
        for (int64_t x = component->x_multiple_of; x * y <= most; x += component->x_multiple_of) {
            if (++s->steps > MOST_STEPS || choices->count > MOST_CHOICES)
                return give_up(s);
            if (x * y >= least && allows(component, (study_grid){x, y}) &&
                !tl_array_push(choices, (study_grid){x, y}))
                return tl_out_of_memory(s->error);
        }
    }
    if (!choices->count)
        return true;
    qsort(choices->items, choices->count, sizeof *choices->items, by_cores);
    while (component->takes_fewest && by_cores(choices->items, &choices->items[choices->count - 1]))
        choices->count--;
    return true;
}

/* The index of the first choice with at least so many cores. */
static size_t first_from(const grids *choices, int64_t cores) {
    size_t low = 0;
    for (size_t high = choices->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (cores_of(choices->items[middle]) < cores)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double ratio_of(const search *s, size_t index) {
    const study_grid *chosen = s->current.grids;
    return (double)cores_of(chosen[index]) / (double)cores_of(chosen[s->rule->components[index].ratio_to]);
}

static bool keep_current(search *s, int64_t idle_cores) {
    study_layout layout = s->current;
    layout.idle_cores = idle_cores;
    for (size_t i = 0; i < s->rule->count; i++) {
        const study_component *component = &s->rule->components[i];
        if (component->ideal_ratio > 0)
            layout.ratio_error += fabs(ratio_of(s, i) / component->ideal_ratio - 1);
        if (component->is_grid)
            layout.skew += llabs(layout.grids[i].x - layout.grids[i].y);
    }
    if (s->found->count == MOST_LAYOUTS)
        return give_up(s);
    return tl_array_push(s->found, layout) || tl_out_of_memory(s->error);
}

static bool place(search *s, size_t index, int64_t left) {
    if (index >= s->rule->count)
        return keep_current(s, left);
    const study_component *component = &s->rule->components[index];
    const grids *choices = &s->choices[index];
    bool is_last = index + 1 == s->rule->count;
    for (size_t i = is_last ? first_from(choices, left - s->most_idle) : 0;
         i < choices->count && cores_of(choices->items[i]) <= left; i++) {
        if (++s->steps > MOST_STEPS)
            return give_up(s);
        s->current.grids[index] = choices->items[i];
        bool fits = component->ratio_to < 0 || is_within(component->ratio, ratio_of(s, index));
        if (fits && !place(s, index + 1, left - cores_of(choices->items[i])))
            return false;
    }
    return true;
}

static int best_first(const void *left, const void *right) {
    const study_layout *a = left;
    const study_layout *b = right;
    int order = TL_ORDER(a->idle_cores, b->idle_cores);
    order = order ? order : TL_ORDER(a->ratio_error, b->ratio_error);
    order = order ? order : TL_ORDER(a->skew, b->skew);
    for (size_t i = 0; !order && i < STUDY_MOST_COMPONENTS; i++)
        order = a->grids[i].x != b->grids[i].x ? TL_ORDER(b->grids[i].x, a->grids[i].x)
                                               : TL_ORDER(b->grids[i].y, a->grids[i].y);
    return order;
}

bool study_find_layouts(const study_layout_rule *rule, int64_t cores, study_layouts *layouts,
                        tl_error *error) {
    search s = {.rule = rule, .cores = cores, .found = layouts, .error = error};
    s.most_idle = share_of(&s, rule->max_idle_share);
    bool ok = true;
    for (size_t i = 0; ok && i < rule->count; i++)
        ok = list_choices(&s, &rule->components[i], &s.choices[i]);
    ok = ok && place(&s, 0, cores);
    if (ok && layouts->count)
        qsort(layouts->items, layouts->count, sizeof *layouts->items, best_first);
    for (size_t i = 0; i < STUDY_MOST_COMPONENTS; i++)
        free(s.choices[i].items);
    return ok;
}

void study_add_layout_label(tl_buffer *out, const study_layout_rule *rule, const study_layout *layout) {
    for (size_t i = 0; i < rule->count; i++) {
        tl_buffer_printf(out, "%s%s=%lld", i ? " " : "", rule->components[i].name,
                         (long long)layout->grids[i].x);
        if (rule->components[i].is_grid)
            tl_buffer_printf(out, "x%lld", (long long)layout->grids[i].y);
    }
}
