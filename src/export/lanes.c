#include "export/lanes.h"

enum { DEEPEST = 15, MOST_LANES = 64, FEWEST_SWEPT = 1024 };

typedef struct {
    size_t depth;
    int64_t ends[DEEPEST];
} stack;

export_lanes export_lanes_make(void) {
    return (export_lanes){tl_map_make(3, sizeof(stack)), FEWEST_SWEPT};
}

static void sweep(export_lanes *lanes, int64_t now_ns) {
    for (size_t i = lanes->stacks.count; i-- > 0;)
        if (((stack *)tl_map_value(&lanes->stacks, i))->ends[0] <= now_ns) {
            uint64_t key[3];
            memcpy(key, tl_map_key(&lanes->stacks, i), sizeof key);
            tl_map_remove(&lanes->stacks, key);
        }
    lanes->sweep_at = 2 * lanes->stacks.count + FEWEST_SWEPT;
}

static bool push(stack *s, int64_t begin_ns, int64_t end_ns) {
    while (s->depth && s->ends[s->depth - 1] <= begin_ns)
        s->depth--;
    if (s->depth == DEEPEST || (s->depth && s->ends[s->depth - 1] < end_ns))
        return false;
    s->ends[s->depth++] = end_ns;
    return true;
}

/* A double must hold it. */
static uint64_t id_of(const export_event *span, uint64_t lane) {
    return lane ? (tl_hash_mix(tl_hash_mix(0, span->id), lane) >> 12) + 1 : span->id;
}

/* A span with no end, or with no room, is alone under its id. */
uint64_t export_lanes_place(export_lanes *lanes, const export_event *span) {
    if (lanes->stacks.count >= lanes->sweep_at)
        sweep(lanes, span->ts);
    for (uint64_t lane = 0; lane < MOST_LANES && span->dur != TL_NONE; lane++) {
        stack *s = tl_map_put(&lanes->stacks, (uint64_t[]){span->source->order, span->id, lane});
        if (!s || push(s, span->ts, span->ts + span->dur))
            return s ? id_of(span, lane) : 0;
    }
    return id_of(span, MOST_LANES + span->position);
}
