#include "analyses/stats/census.h"

#include "query/parcel.h"

#include <stdlib.h>

enum { RECENT = 256 };

typedef struct {
    stats_census census;
    size_t saved; /* parts, and then members */
    uint64_t line_key[2];
    uint64_t recent[STATS_SETS][RECENT][2]; /* members already added to that line */
} state;

static void *make_state(const void *run) {
    state *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->census.per_file = tl_setting_text(((const tl_run *)run)->settings, "per-file");
    s->census.parts = tl_map_make(2, sizeof(stats_part));
    s->census.members = tl_map_make(STATS_MEMBER_WORDS, 0);
    s->line_key[0] = UINT64_MAX;
    return s;
}

static void free_state(void *self) {
    state *s = self;
    tl_map_free(&s->census.parts);
    tl_map_free(&s->census.members);
    free(s);
}

static bool add_member(state *s, stats_set which, uint64_t first, uint64_t second) {
    uint64_t *recent = s->recent[which][(first + second * 31) % RECENT];
    /* Stored inverted, so that zeroed memory is no pair but (-1, -1), which takes the long way. */
    if (TL_LIKELY(recent[0] == ~first && recent[1] == ~second && (recent[0] | recent[1])))
        return true;
    recent[0] = ~first;
    recent[1] = ~second;
    return tl_map_put(&s->census.members, (uint64_t[]){s->line_key[0], s->line_key[1], which, first, second});
}

static void merge_part(stats_part *into, const stats_part *from) {
    into->first_ns = into->durations.count ? TL_MIN(into->first_ns, from->first_ns) : from->first_ns;
    into->last_ns = into->durations.count ? TL_MAX(into->last_ns, from->last_ns) : from->last_ns;
    into->source = from->source;
    into->has_base = from->has_base;
    tl_sums_merge(&into->durations, &from->durations);
}

static bool add_part(state *s, const stats_part *added, uint64_t window) {
    stats_part *whole = tl_map_put(&s->census.parts, (uint64_t[]){added->source->order, window});
    if (whole)
        merge_part(whole, added);
    return whole;
}

static void choose_line(state *s, const tl_source *source, uint64_t window) {
    uint64_t line_key[] = {s->census.per_file ? source->order : 0, window};
    if (memcmp(line_key, s->line_key, sizeof line_key) != 0)
        memset(s->recent, 0, sizeof s->recent);
    memcpy(s->line_key, line_key, sizeof line_key);
}

TL_INLINE bool add_label(state *s, const tl_batch *batch, size_t row) {
    return (!batch->cat[row] || add_member(s, STATS_CATEGORIES, batch->cat[row], 0)) &&
           (!batch->name[row] || add_member(s, STATS_NAMES, batch->name[row], 0));
}

TL_INLINE bool add_thread(state *s, const tl_batch *batch, size_t row) {
    return (batch->pid[row] == TL_NONE && batch->tid[row] == TL_NONE) ||
           add_member(s, STATS_THREADS, (uint64_t)batch->pid[row], (uint64_t)batch->tid[row]);
}

/* Adds rows from `*row` on, for as long as they share a window. */
static bool add_rows(state *s, const tl_batch *batch, size_t *row) {
    uint64_t window = batch->window ? batch->window[*row] : 0;
    choose_line(s, batch->source, window);
    stats_part added = {batch->source, {0}, INT64_MAX, INT64_MIN, !!(batch->columns & TL_NEED_CLOCK)};
    size_t at = *row;
    for (; at < batch->count && (!batch->window || batch->window[at] == window); at++) {
        int64_t dur = batch->kind[at] == TL_SPAN ? TL_MAX(batch->dur[at], 0) : 0;
        tl_sums_add(&added.durations, dur);
        added.first_ns = TL_MIN(added.first_ns, batch->ts[at]);
        added.last_ns = TL_MAX(added.last_ns, batch->ts[at] + dur);
        if (!add_label(s, batch, at) || !add_thread(s, batch, at))
            return false;
    }
    *row = at;
    return add_part(s, &added, window);
}

static bool add_digest(void *self, const tl_digest *digest, tl_error *error) {
    state *s = self;
    choose_line(s, digest->source, 0);
    stats_part added = {digest->source, digest->span_durations, digest->first_ns, digest->end_ns,
                        !!(digest->columns & TL_NEED_CLOCK)};
    bool ok = add_part(s, &added, 0);
    for (size_t row = 0; ok && row < digest->labels->count; row++)
        ok = add_label(s, digest->labels, row);
    for (size_t row = 0; ok && row < digest->tracks->count; row++)
        ok = add_thread(s, digest->tracks, row);
    return ok || tl_out_of_memory(error);
}

static bool add_batch(void *self, const tl_batch *batch, tl_error *error) {
    for (size_t row = 0; row < batch->count;)
        if (!add_rows(self, batch, &row))
            return tl_out_of_memory(error);
    return true;
}

static bool merge_states(void *self, void *other, tl_error *error) {
    state *into = self;
    const state *from = other;
    for (size_t i = 0; i < from->census.parts.count; i++)
        if (!add_part(into, tl_map_value(&from->census.parts, i), tl_map_key(&from->census.parts, i)[1]))
            return tl_out_of_memory(error);
    for (size_t i = 0; i < from->census.members.count; i++)
        if (!tl_map_put(&into->census.members, tl_map_key(&from->census.members, i)))
            return tl_out_of_memory(error);
    return true;
}

/* A part travels as a member of STATS_SETS. */
static void carry_key(tl_parcel *p, uint64_t *key) {
    uint32_t set = (uint32_t)key[STATS_SET];
    tl_carry_words(p, key, STATS_SET);
    tl_carry_choice(p, &set, STATS_SETS + 1);
    key[STATS_SET] = set;
    if (set == STATS_THREADS) {
        tl_carry_track(p, (int64_t *)&key[STATS_FIRST]);
        tl_carry_track(p, (int64_t *)&key[STATS_SECOND]);
    } else if (set != STATS_SETS) {
        tl_string_id text = (tl_string_id)key[STATS_FIRST];
        tl_carry_text(p, &text);
        key[STATS_FIRST] = text;
    }
}

static void carry_part(tl_parcel *p, stats_part *part) {
    tl_carry_members(p, part, durations, last_ns);
    tl_carry_choice(p, &part->has_base, 2);
}

static bool save_state(const void *run, void *self, tl_buffer *out, bool *has_more, tl_error *error) {
    state *s = self;
    const tl_map *parts = &s->census.parts;
    size_t count = parts->count + s->census.members.count;
    tl_parcel p = {((const tl_run *)run)->pool, out};
    for (; s->saved < count && tl_parcel_goes_on(&p); s->saved++) {
        if (s->saved >= parts->count) {
            carry_key(&p, tl_map_key(&s->census.members, s->saved - parts->count));
            continue;
        }
        const uint64_t *key = tl_map_key(parts, s->saved);
        carry_key(&p, (uint64_t[STATS_MEMBER_WORDS]){key[0], key[1], STATS_SETS});
        carry_part(&p, tl_map_value(parts, s->saved));
    }
    *has_more = s->saved < count;
    return tl_parcel_close(&p, true, error);
}

static bool load_state(const void *context, void *self, tl_wire *piece, tl_error *error) {
    const tl_run *run = context;
    state *s = self;
    tl_parcel p = {run->pool, .in = piece};
    while (tl_parcel_goes_on(&p)) {
        uint64_t key[STATS_MEMBER_WORDS] = {0};
        carry_key(&p, key);
        if (key[STATS_SET] != STATS_SETS) {
            p.lacks_memory |= !tl_map_put(&s->census.members, key);
            continue;
        }
        stats_part added = {tl_run_source(run, key[0])};
        carry_part(&p, &added);
        piece->is_broken |= !added.source;
        p.lacks_memory |= added.source && !add_part(s, &added, key[1]);
    }
    return tl_parcel_close(&p, true, error);
}

void stats_plan_census(const tl_run *run, tl_fold *fold) {
    *fold = (tl_fold){.needs = fold->needs,
                      .context = run,
                      .make = make_state,
                      .add = add_batch,
                      .merge = merge_states,
                      .free = free_state,
                      .add_digest = add_digest,
                      .save = save_state,
                      .load = load_state};
    fold->needs.columns |= TL_NEED_CAT | TL_NEED_THREAD;
}
