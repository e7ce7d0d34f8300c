/* Shortens a plan: fields that nobody reads become skips, and neighbouring skips become one. */
#include "formats/ctf/compile.h"

#include <stdlib.h>

/* Far beyond any packet, and small enough that sums cannot overflow. */
#define LONGEST_SKIP (UINT64_C(1) << 40)

static bool jumps(const ctf_step *step) {
    return step->kind == CTF_STEP_LOOP || step->kind == CTF_STEP_REPEAT || step->kind == CTF_STEP_CASE ||
           step->kind == CTF_STEP_JUMP;
}

static void weaken(ctf_step *step) {
    if (step->prints || step->captures || step->roles || step->store)
        return;
    if (step->kind == CTF_STEP_BYTES) {
        step->kind = CTF_STEP_SKIP_EACH;
        step->bits = 8;
    }
    if (step->kind == CTF_STEP_FIXED) {
        step->kind = CTF_STEP_SKIP;
        step->count = step->bits;
    } else if (step->kind == CTF_STEP_SKIP_EACH && !step->source && step->count < LONGEST_SKIP / step->bits) {
        step->kind = CTF_STEP_SKIP;
        step->count *= step->bits;
    }
}

/* Whether `next` could take the place of the skip before it, doing the work of both. */
static bool absorb(const ctf_step *skip, ctf_step *next) {
    if (skip->kind != CTF_STEP_SKIP || (skip->text.length && next->text.length))
        return false;
    /* After an aligned start, a smaller alignment is a known amount of padding. */
    bool adds_up =
        next->kind == CTF_STEP_SKIP && next->alignment <= skip->alignment && skip->count < LONGEST_SKIP;
    if (!adds_up && skip->count)
        return false;
    if (adds_up)
        next->count += ctf_align(skip->count, next->alignment);
    next->alignment = TL_MAX(skip->alignment, next->alignment);
    next->text = skip->text.length ? skip->text : next->text;
    return true;
}

bool ctf_fold_plan(ctf_plan *plan) {
    /* First whether a step is a target, then where it has moved. */
    uint32_t *moved = calloc(plan->count + 1, sizeof *moved);
    if (!moved)
        return false;
    for (size_t i = 0; i < plan->count; i++)
        if (jumps(&plan->items[i]))
            moved[plan->items[i].target] = true;
    size_t kept = 0;
    for (size_t i = 0; i < plan->count; i++) {
        ctf_step step = plan->items[i];
        weaken(&step);
        kept -= kept && !moved[i] && absorb(&plan->items[kept - 1], &step);
        moved[i] = (uint32_t)kept;
        plan->items[kept++] = step;
    }
    moved[plan->count] = (uint32_t)kept;
    plan->count = kept;
    for (size_t i = 0; i < kept; i++)
        if (jumps(&plan->items[i]))
            plan->items[i].target = moved[plan->items[i].target];
    free(moved);
    return true;
}

static bool add_flat_field(ctf_event_plan *event, const ctf_step *step) {
    bool is_integer =
        step->kind == CTF_STEP_FIXED && step->class == CTF_INTEGER && !step->is_big && !step->is_reversed;
    bool is_text = step->kind == CTF_STEP_BYTES && step->text_unit == 1 && step->count && step->count < 256;
    if ((!is_integer && !is_text) || step->source || step->roles || step->prints || event->bits % 8 ||
        event->bits / 8 > UINT32_MAX || __builtin_popcountll(step->captures) != 1 ||
        event->field_count == CTF_FLAT_FIELDS)
        return false;
    event->fields[event->field_count++] = (ctf_flat_field){
        (uint32_t)(event->bits / 8), is_text ? (uint32_t)step->count : 0,
        (uint8_t)__builtin_ctzll(step->captures), (uint8_t)(64 - step->bits), step->is_signed};
    event->bits += is_text ? 8 * step->count : step->bits;
    return true;
}

void ctf_flatten_event(ctf_event_plan *event, bool may_have_fields) {
    event->only_skips = event->is_fixed = true;
    for (size_t i = 0; i < event->plan.count; i++) {
        const ctf_step *step = &event->plan.items[i];
        event->only_skips &= !step->roles && !step->captures && !step->prints && !step->text.length;
    }
    event->alignment = event->plan.count ? event->plan.items[0].alignment : 1;
    for (size_t i = 0; event->is_fixed && i < event->plan.count; i++) {
        const ctf_step *step = &event->plan.items[i];
        event->bits = ctf_align(event->bits, step->alignment);
        event->bits += step->kind == CTF_STEP_SKIP ? step->count : 0;
        event->is_fixed = step->alignment <= event->alignment && !step->text.length &&
                          (step->kind == CTF_STEP_SKIP || (may_have_fields && add_flat_field(event, step)));
    }
}
