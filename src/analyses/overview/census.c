#include "analyses/overview/survey.h"

#include <stdlib.h>

/* Files are separate recordings if the gaps between them are this many times the time that they cover. */
enum { APART = 10 };

typedef struct {
    tl_string_id names[SURVEY_COMPARED_NAMES];
    size_t count;
} compared;

typedef struct {
    survey_census census; /* first, so that it can be freed as the state is */
    const compared *compared;
} state;

static void *make_state(const void *context) {
    state *s = malloc(sizeof *s);
    if (s)
        *s = (state){{tl_map_make(1, sizeof(survey_extent)), tl_map_make(1, sizeof(survey_sum)),
                      tl_map_make(SURVEY_PROCESS_WORDS, sizeof(survey_sum))},
                     context};
    return s;
}

void survey_census_free(void *self) {
    survey_census *census = self;
    if (!census)
        return;
    tl_map_free(&census->extents);
    tl_map_free(&census->categories);
    tl_map_free(&census->processes);
    free(census);
}

static bool add_sum(tl_map *sums, const uint64_t *key, survey_sum part) {
    survey_sum *sum = tl_map_put(sums, key);
    if (sum)
        *sum = (survey_sum){sum->count + part.count, sum->total_ns + part.total_ns};
    return sum;
}

static bool add_extent(tl_map *extents, survey_extent part) {
    size_t known = extents->count;
    survey_extent *extent = tl_map_put(extents, &part.order);
    if (extent && extents->count == known) {
        part.first_ns = TL_MIN(part.first_ns, extent->first_ns);
        part.last_ns = TL_MAX(part.last_ns, extent->last_ns);
    }
    if (extent)
        *extent = part;
    return extent;
}

/* Only a job's processes do like work. A browser's, say, do not. */
static bool add_process(state *s, const tl_batch *batch, size_t row, survey_sum part) {
    bool has_rank = batch->rank[row] != TL_NONE;
    for (size_t i = 0; i < s->compared->count; i++)
        if (s->compared->names[i] == batch->name[row])
            return add_sum(&s->census.processes,
                           (uint64_t[]){i, (uint64_t)batch->rank[row], has_rank ? 0 : batch->host[row],
                                        has_rank ? 0 : (uint64_t)batch->pid[row]},
                           part);
    return true;
}

static bool add_batch(void *self, const tl_batch *batch, tl_error *error) {
    state *s = self;
    const tl_reading *reading = &batch->source->reading;
    survey_extent extent = {batch->source->order, INT64_MAX, INT64_MIN};
    for (size_t row = 0; row < batch->count; row++) {
        uint64_t dur = (uint64_t)TL_MAX(batch->dur[row], 0);
        survey_sum part = {batch->kind[row] == TL_AGGREGATE ? batch->calls[row].count : 1, dur};
        extent.first_ns = TL_MIN(extent.first_ns, batch->ts[row]);
        extent.last_ns =
            TL_MAX(extent.last_ns, batch->ts[row] + (batch->kind[row] == TL_SPAN ? (int64_t)dur : 0));
        if (batch->nesting[row] == TL_NESTS_NOWHERE)
            continue;
        bool is_in_job = reading->has_global_ids || batch->rank[row] != TL_NONE;
        if (!add_sum(&s->census.categories, &(uint64_t){batch->cat[row]}, part) ||
            (dur && is_in_job && !add_process(s, batch, row, part)))
            return tl_out_of_memory(error);
    }
    return reading->is_timeless || add_extent(&s->census.extents, extent) || tl_out_of_memory(error);
}

static bool merge_sums(tl_map *into, const tl_map *from) {
    for (size_t i = 0; i < from->count; i++)
        if (!add_sum(into, tl_map_key(from, i), *(survey_sum *)tl_map_value(from, i)))
            return false;
    return true;
}

static bool merge_states(void *self, void *other, tl_error *error) {
    survey_census *into = self;
    const survey_census *from = other;
    bool ok =
        merge_sums(&into->categories, &from->categories) && merge_sums(&into->processes, &from->processes);
    for (size_t i = 0; ok && i < from->extents.count; i++)
        ok = add_extent(&into->extents, *(survey_extent *)tl_map_value(&from->extents, i));
    return ok || tl_out_of_memory(error);
}

static int by_begin(const void *left, const void *right) {
    return TL_ORDER((*(survey_extent *const *)left)->first_ns, (*(survey_extent *const *)right)->first_ns);
}

/* Files that overlap are one recording. So are all, unless the gaps between them dwarf them. */
static bool find_recordings(survey_census *census) {
    size_t count = census->extents.count;
    survey_extent **extents = calloc(count + 1, sizeof(survey_extent *));
    if (!extents)
        return false;
    for (size_t i = 0; i < count; i++)
        extents[i] = tl_map_value(&census->extents, i);
    qsort(extents, count, sizeof(survey_extent *), by_begin);
    uint64_t covered = 0;
    int64_t reach = INT64_MIN;
    for (size_t first = 0, end = 0; first < count; first = end, census->recordings++) {
        int64_t origin = extents[first]->first_ns;
        for (; end < count && (end == first || extents[end]->first_ns <= reach); end++) {
            reach = TL_MAX(reach, extents[end]->last_ns);
            extents[end]->origin_ns = origin;
        }
        covered += (uint64_t)reach - (uint64_t)origin;
        census->span_ns = TL_MAX(census->span_ns, (uint64_t)reach - (uint64_t)origin);
    }
    uint64_t whole = count ? (uint64_t)reach - (uint64_t)extents[0]->first_ns : 0;
    if (count && whole / APART <= covered) {
        census->recordings = 1;
        census->span_ns = whole;
        for (size_t i = 0; i < count; i++)
            extents[i]->origin_ns = extents[0]->first_ns;
    }
    free(extents);
    return true;
}

bool survey_has_category(const survey *s, bool (*is_wanted)(tl_slice category)) {
    const tl_map *categories = &s->census->categories;
    for (size_t i = 0; i < categories->count; i++)
        if (is_wanted(
                tl_pool_text(tl_inquiry_run(s->traces)->pool, (tl_string_id)*tl_map_key(categories, i))))
            return true;
    return false;
}

tl_string_id survey_id_of(const survey *s, tl_value text) {
    return text.type == TL_TEXT ? tl_pool_intern(tl_inquiry_run(s->traces)->pool, tl_value_text(text)) : 0;
}

void *survey_fold(survey *s, tl_fold fold, unsigned columns) {
    tl_run *run = tl_inquiry_run(s->traces);
    fold.needs = run->needs;
    fold.needs.columns |= columns;
    void *folded = s->failed ? NULL : tl_inquiry_fold(s->traces, &fold, s->error);
    s->failed = !folded;
    return folded;
}

void survey_take_census(survey *s) {
    compared names = {.count = TL_MIN(tl_rows_of(s->top), SURVEY_COMPARED_NAMES)};
    for (size_t i = 0; i < names.count; i++)
        names.names[i] = survey_id_of(s, tl_cell(s->top, i, "name"));
    tl_fold fold = {.context = &names, make_state, add_batch, merge_states, survey_census_free};
    s->census = survey_fold(s, fold,
                            TL_NEED_CAT | TL_NEED_THREAD | TL_NEED_HOST | TL_NEED_RANK | TL_NEED_NESTING |
                                TL_NEED_CLOCK);
    if (s->census)
        survey_has_memory(s, find_recordings(s->census));
}
