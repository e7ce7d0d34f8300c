#include "analyses/windows.h"
#include "base/sums.h"
#include "model/source_wire.h"
#include "query/outcome.h"

#include <stdlib.h>

static const tl_column columns[] = {
    {"file_path", TL_ROLE_LABEL, 0},
    {"total_events", TL_ROLE_AMOUNT, 0},
    {"num_chunks", TL_ROLE_AMOUNT, TL_SHOW_NEVER},
    {"num_categories", TL_ROLE_AMOUNT, TL_SHOW_IF_ROOM},
    {"num_unique_names", TL_ROLE_AMOUNT, 0},
    {"num_pid_tids", TL_ROLE_AMOUNT, 0},
    {"min_timestamp_us", TL_ROLE_TIME_US, TL_SHOW_NEVER},
    {"max_timestamp_us", TL_ROLE_TIME_US, TL_SHOW_NEVER},
    {"time_span_seconds", TL_ROLE_SECONDS, 0},
    {"duration_mean_us", TL_ROLE_US, TL_SHOW_IF_ROOM},
    {"duration_stddev_us", TL_ROLE_US, TL_SHOW_IF_ROOM},
    {"begin_ns", TL_ROLE_TIME_NS, TL_SHOW_IF_ROOM},
    {"end_ns", TL_ROLE_TIME_NS, TL_SHOW_IF_ROOM},
    {"skipped_records", TL_ROLE_AMOUNT, 0},
    {"discarded_events", TL_ROLE_AMOUNT, TL_SHOW_IF_ROOM},
    {"lost_packets", TL_ROLE_AMOUNT, TL_SHOW_IF_ROOM},
    {"num_files", TL_ROLE_AMOUNT, TL_SHOW_IF_ROOM},
    {"tracer", TL_ROLE_LABEL, TL_SHOW_IF_ROOM},
    {"tracer_version", TL_ROLE_LABEL, TL_SHOW_IF_ROOM | TL_SHOW_IF_KNOWN},
    {"host", TL_ROLE_LABEL, TL_SHOW_IF_ROOM | TL_SHOW_IF_KNOWN},
};

static const tl_schema schema = TL_SCHEMA("stats", "Statistics", columns);

typedef enum { CATEGORIES, NAMES, THREADS, SETS } set;

/* Keyed by source and window, because a source's base time may be known only after its events. */
typedef struct {
    const tl_source *source;
    tl_sums durations;
    int64_t first_ns, last_ns;
    bool has_base;
} part;

/* The first few of some distinct words, in alphabetical order. */
typedef struct {
    const char *words[4];
    bool has_more;
} word_list;

/* One row in the making. Its key is its source's order, or 0 for all, and its window. */
typedef struct {
    const tl_source *source;
    tl_sums durations;
    tl_i128 first_ns, last_ns;
    uint64_t distinct[SETS];
    uint64_t files, blocks, skipped_records, discarded_events, lost_packets;
    bool has_times;
    word_list tracers, versions, hosts;
} line;

enum { RECENT = 256, MEMBER_WORDS = 5 };

typedef struct {
    bool per_file;
    tl_map parts;
    tl_map members; /* (a line's key, set, value, value) */
    size_t saved_parts, saved_members;
    uint64_t line_key[2];
    uint64_t recent[SETS][RECENT][2]; /* members already added to that line */
} state;

static void *make_state(const void *run) {
    state *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->per_file = tl_setting_text(((const tl_run *)run)->settings, "per-file");
    s->parts = tl_map_make(2, sizeof(part));
    s->members = tl_map_make(MEMBER_WORDS, 0);
    s->line_key[0] = UINT64_MAX;
    return s;
}

static void free_state(void *self) {
    state *s = self;
    tl_map_free(&s->parts);
    tl_map_free(&s->members);
    free(s);
}

static bool add_member(state *s, set which, uint64_t first, uint64_t second) {
    uint64_t *recent = s->recent[which][(first + second * 31) % RECENT];
    /* Stored inverted, so that zeroed memory is no pair but (-1, -1), which takes the long way. */
    if (TL_LIKELY(recent[0] == ~first && recent[1] == ~second && (recent[0] | recent[1])))
        return true;
    recent[0] = ~first;
    recent[1] = ~second;
    return tl_map_put(&s->members, (uint64_t[]){s->line_key[0], s->line_key[1], which, first, second});
}

static void merge_part(part *into, const part *from) {
    into->first_ns = into->durations.count ? TL_MIN(into->first_ns, from->first_ns) : from->first_ns;
    into->last_ns = into->durations.count ? TL_MAX(into->last_ns, from->last_ns) : from->last_ns;
    into->source = from->source;
    into->has_base = from->has_base;
    tl_sums_merge(&into->durations, &from->durations);
}

static bool add_part(state *s, const part *added, uint64_t window) {
    part *whole = tl_map_put(&s->parts, (uint64_t[]){added->source->order, window});
    if (whole)
        merge_part(whole, added);
    return whole;
}

static void choose_line(state *s, const tl_source *source, uint64_t window) {
    uint64_t line_key[] = {s->per_file ? source->order : 0, window};
    if (memcmp(line_key, s->line_key, sizeof line_key) != 0)
        memset(s->recent, 0, sizeof s->recent);
    memcpy(s->line_key, line_key, sizeof line_key);
}

TL_INLINE bool add_label(state *s, const tl_batch *batch, size_t row) {
    return (!batch->cat[row] || add_member(s, CATEGORIES, batch->cat[row], 0)) &&
           (!batch->name[row] || add_member(s, NAMES, batch->name[row], 0));
}

TL_INLINE bool add_thread(state *s, const tl_batch *batch, size_t row) {
    return (batch->pid[row] == TL_NONE && batch->tid[row] == TL_NONE) ||
           add_member(s, THREADS, (uint64_t)batch->pid[row], (uint64_t)batch->tid[row]);
}

/* Adds rows from `*row` on, for as long as they share a window. */
static bool add_rows(state *s, const tl_batch *batch, size_t *row) {
    uint64_t window = batch->window ? batch->window[*row] : 0;
    choose_line(s, batch->source, window);
    part added = {batch->source, {0}, INT64_MAX, INT64_MIN, batch->columns & TL_NEED_CLOCK};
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
    part added = {digest->source, digest->span_durations, digest->first_ns, digest->end_ns,
                  digest->columns & TL_NEED_CLOCK};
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
    for (size_t i = 0; i < from->parts.count; i++)
        if (!add_part(into, tl_map_value(&from->parts, i), tl_map_key(&from->parts, i)[1]))
            return tl_out_of_memory(error);
    for (size_t i = 0; i < from->members.count; i++)
        if (!tl_map_put(&into->members, tl_map_key(&from->members, i)))
            return tl_out_of_memory(error);
    return true;
}

/* Each item starts with its set, or with SETS for a part. A string id is saved as a track that is text. */
static bool save_state(const void *run, void *self, tl_buffer *out, bool *has_more, tl_error *error) {
    const tl_pool *pool = ((const tl_run *)run)->pool;
    state *s = self;
    for (; s->saved_parts < s->parts.count && out->length < TL_PIECE_SIZE; s->saved_parts++) {
        tl_wire_add_number(out, SETS);
        tl_wire_add_bytes(out, tl_map_key(&s->parts, s->saved_parts), sizeof s->line_key);
        tl_wire_add_bytes(out, tl_map_value(&s->parts, s->saved_parts), sizeof(part));
    }
    for (; s->saved_members < s->members.count && out->length < TL_PIECE_SIZE; s->saved_members++) {
        const uint64_t *member = tl_map_key(&s->members, s->saved_members);
        tl_wire_add_number(out, member[2]);
        tl_wire_add_bytes(out, member, sizeof s->line_key);
        tl_wire_add_track(out, pool,
                          member[2] == THREADS ? (int64_t)member[3] : tl_label((tl_string_id)member[3]));
        tl_wire_add_track(out, pool, (int64_t)member[4]);
    }
    *has_more = s->saved_parts < s->parts.count || s->saved_members < s->members.count;
    return !out->failed || tl_out_of_memory(error);
}

static bool load_state(const void *context, void *self, tl_wire *piece, tl_error *error) {
    const tl_run *run = context;
    state *s = self;
    bool ok = true;
    while (ok && piece->rest.length && !piece->is_broken) {
        uint64_t key[MEMBER_WORDS] = {[2] = tl_wire_below(piece, SETS + 1)};
        tl_wire_bytes(piece, key, sizeof s->line_key);
        if (key[2] == SETS) {
            part added;
            tl_wire_bytes(piece, &added, sizeof added);
            added.source = tl_run_source(run, key[0]);
            piece->is_broken |= !added.source;
            ok = !added.source || add_part(s, &added, key[1]);
        } else {
            key[3] = (uint64_t)tl_wire_track(piece, run->pool) - (key[2] == THREADS ? 0 : (uint64_t)TL_NONE);
            key[4] = (uint64_t)tl_wire_track(piece, run->pool);
            ok = tl_map_put(&s->members, key);
        }
    }
    return ok || tl_out_of_memory(error);
}

static void add_word(word_list *list, const char *word) {
    for (size_t i = 0; word && i < TL_COUNT(list->words); i++) {
        const char *listed = list->words[i];
        int order = listed ? strcmp(word, listed) : -1;
        if (!order)
            return;
        list->words[i] = order < 0 ? word : listed;
        word = order < 0 ? listed : word;
    }
    list->has_more |= word != NULL;
}

static tl_value join_words(const word_list *list, tl_table *table) {
    tl_buffer text = {0};
    for (size_t i = 0; i < TL_COUNT(list->words) && list->words[i]; i++)
        tl_buffer_printf(&text, "%s%s", i ? ", " : "", list->words[i]);
    tl_buffer_repeat(&text, ", ...", list->has_more);
    tl_value joined = text.length ? tl_text(tl_arena_copy(&table->text, tl_buffer_slice(&text))) : tl_null();
    table->text.failed |= text.failed;
    tl_buffer_free(&text);
    return joined;
}

static line *add_source(const tl_run *run, const state *s, tl_map *lines, const tl_source *source,
                        uint64_t window) {
    line *l = tl_map_put(lines, (uint64_t[]){s->per_file ? source->order : 0, window});
    if (!l)
        return NULL;
    const tl_reading *reading = &source->reading;
    l->source = source;
    l->files++;
    l->blocks += reading->index_blocks;
    l->skipped_records += reading->skipped_records;
    l->discarded_events += reading->discarded_events;
    l->lost_packets += reading->lost_packets;
    add_word(&l->tracers, reading->tracer);
    add_word(&l->versions, reading->tracer_version);
    add_word(&l->hosts, source->facts.host ? tl_pool_text(run->pool, source->facts.host).data : NULL);
    return l;
}

/* Without windows, a trace with no selected event still has its row and its losses. */
static bool gather_lines(const tl_run *run, const state *s, tl_map *lines) {
    tl_source_walk walk = {0};
    for (const tl_source *source; (source = tl_next_source(run, &walk));)
        if (source->reading.is_trace && (!tl_run_has_windows(run) || !s->parts.count) &&
            !tl_map_find(&s->parts, (uint64_t[]){source->order, 0}) && !add_source(run, s, lines, source, 0))
            return false;
    for (size_t i = 0; i < s->parts.count; i++) {
        const part *p = tl_map_value(&s->parts, i);
        line *l = add_source(run, s, lines, p->source, tl_map_key(&s->parts, i)[1]);
        if (!l)
            return false;
        tl_sums_merge(&l->durations, &p->durations);
        if (p->source->reading.is_timeless)
            continue;
        tl_i128 base = p->has_base ? 0 : p->source->facts.base_ns;
        l->first_ns = l->has_times ? TL_MIN(l->first_ns, p->first_ns + base) : p->first_ns + base;
        l->last_ns = l->has_times ? TL_MAX(l->last_ns, p->last_ns + base) : p->last_ns + base;
        l->has_times = true;
    }
    for (size_t i = 0; i < s->members.count; i++) {
        const uint64_t *member = tl_map_key(&s->members, i);
        ((line *)tl_map_find(lines, member))->distinct[member[2]]++;
    }
    return true;
}

static tl_value given_paths(const tl_run *run, tl_table *table) {
    size_t count = run->settings->paths.count;
    tl_buffer text = {0};
    tl_buffer_add_string(&text, run->settings->paths.items[0]);
    if (count > 1)
        tl_buffer_printf(&text, " and %zu more", count - 1);
    tl_value paths = tl_text(tl_arena_copy(&table->text, tl_buffer_slice(&text)));
    table->text.failed |= text.failed;
    tl_buffer_free(&text);
    return paths;
}

static tl_value whole_microseconds(tl_i128 ns) {
    return tl_wide(ns / 1000 - (ns % 1000 < 0));
}

/* Skipped records have no time, so no window can claim them. */
static bool add_line(const tl_run *run, const line *l, bool per_file, tl_table *table) {
    uint64_t count = l->durations.count;
    const tl_value values[] = {
        per_file ? tl_text(tl_slice_of(l->source->path)) : given_paths(run, table),
        tl_uint(count),
        tl_uint(l->blocks),
        tl_uint(l->distinct[CATEGORIES]),
        tl_uint(l->distinct[NAMES]),
        tl_uint(l->distinct[THREADS]),
        l->has_times ? whole_microseconds(l->first_ns) : tl_null(),
        l->has_times ? whole_microseconds(l->last_ns) : tl_null(),
        tl_real((double)(l->last_ns - l->first_ns) / 1e9),
        tl_real(count ? (double)((long double)l->durations.sum / 1000 / (long double)count) : 0),
        tl_real(count > 1 ? tl_sums_deviation(&l->durations) / 1000 : 0),
        l->has_times ? tl_wide(l->first_ns) : tl_null(),
        l->has_times ? tl_wide(l->last_ns) : tl_null(),
        tl_run_has_windows(run) ? tl_null() : tl_uint(l->skipped_records),
        tl_run_has_windows(run) ? tl_null() : tl_uint(l->discarded_events),
        tl_run_has_windows(run) ? tl_null() : tl_uint(l->lost_packets),
        tl_uint(l->files),
        join_words(&l->tracers, table),
        join_words(&l->versions, table),
        join_words(&l->hosts, table),
    };
    _Static_assert(TL_COUNT(values) == TL_COUNT(columns), "a value for each column");
    tl_value *cells = tl_table_add_row(table);
    if (cells)
        memcpy(cells, values, sizeof values);
    table->layout = TL_LAYOUT_CARD;
    return cells && !table->text.failed;
}

static bool read_ordering(const tl_run *run, tl_ordering *ordering, tl_error *error) {
    return tl_run_ordering(run, columns, TL_COUNT(columns), "file_path", ordering, error);
}

static bool plan_stats(tl_run *run, tl_fold *fold, tl_answer *answer, tl_error *error) {
    (void)answer;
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
    return read_ordering(run, &(tl_ordering){0}, error);
}

static bool add_tables(tl_run *run, void *self, tl_answer *answer, tl_error *error) {
    const state *s = self;
    tl_ordering ordering;
    if (!read_ordering(run, &ordering, error))
        return false;
    tl_map lines = tl_map_make(2, sizeof(line));
    tl_window_tables tables = tl_window_tables_make(answer);
    bool ok = gather_lines(run, s, &lines);
    for (size_t i = 0; ok && i < lines.count; i++) {
        uint64_t window = tl_map_key(&lines, i)[1];
        tl_table *table = tl_window_table(&tables, window);
        if (!table)
            table = tl_window_tables_add(&tables, window, tl_run_table(run, &schema, window));
        ok = table && add_line(run, tl_map_value(&lines, i), s->per_file, table);
    }
    tl_window_tables_finish(&tables, &ordering, 1, run->limit);
    tl_map_free(&lines);
    return ok || tl_out_of_memory(error);
}

const tl_analysis tl_stats = {
    {.name = "stats",
     .summary = "how many events, over what time, and how much was lost",
     .description =
         "Counts events, names, categories and threads, and gives the time range. Metadata is no event;\n"
         "a begin and its end are one.",
     .examples = "tracelode stats traces/\n"
                 "tracelode stats traces/ --per-file --sort total_events\n"
                 "tracelode stats traces/ --refresh 10ms --format csv\n",
     .options = (const tl_option[]){{"per-file", NULL, "a row for each file"}, {0}},
     .screen_rows = 50},
    tl_answer_by_fold,
    tl_only_schema,
    .details = &schema,
    .plan = plan_stats,
    .finish = add_tables,
};
