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
