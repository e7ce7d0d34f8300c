#include "formats/dftracer/process.h"

#include "base/number.h"
#include "base/text.h"
#include "formats/dftracer/records.h"
#include "formats/format.h"

/* A forked child uses its parent's hashes, so each is also kept under this pid, for the whole source. */
#define ANY_PROCESS (TL_LAST_LABEL)

tl_dftracer tl_dftracer_make(tl_source *source, tl_pool *pool) {
    return (tl_dftracer){.source = source,
                         .pool = pool,
                         .definitions = tl_map_make(2, sizeof(tl_string_id)),
                         .running = tl_map_make(1, sizeof(uint64_t))};
}

void tl_dftracer_free(tl_dftracer *state) {
    tl_map_free(&state->definitions);
    tl_map_free(&state->running);
}

static size_t place_of(char kind) {
    return kind == 'F' ? 0 : kind == 'H' ? 1 : 2;
}

/* `columns` are, for each kind of hash, those for which it is read. */
static void report_hashes(const tl_dftracer *state, const tl_sightings *counted, const unsigned *columns,
                          tl_notice_kind kind, const char *message) {
    for (size_t i = 0; i < TL_HASH_KINDS; i++)
        tl_notices_add_share(
            &state->source->reading.notices, state->source->path,
            (tl_notice_share){columns[i], kind, (int64_t)counted[i].first_offset, counted[i].count, message});
}

void tl_dftracer_report(const tl_dftracer *state) {
    tl_sightings unfinished = {0};
    for (size_t i = 0; i < state->running.count; i++)
        tl_sightings_add(&unfinished, *(uint64_t *)tl_map_value(&state->running, i), 1);
    tl_source_notice(
        state->source, TL_NOTICE_TRUNCATED, (int64_t)unfinished.first_offset, unfinished.count,
        "a process has a \"start\" event and no \"end\": it was killed or still runs, or this is part of its trace");
    report_hashes(state, state->redefined,
                  (unsigned[]){TL_NEED_FILE | TL_NEED_ARGS, TL_NEED_HOST, TL_NEED_ARGS}, TL_NOTICE_AMBIGUOUS,
                  "a hash is defined again with other text; each use takes the latest definition before it");
    report_hashes(state, state->undefined, (unsigned[]){TL_NEED_FILE, TL_NEED_HOST, 0}, TL_NOTICE_UNKNOWN,
                  "a file or host hash has no definition, and is shown as it is");
}

/* `kind` is the first letter of the defining record's name. */
static uint64_t hash_key(char kind, tl_string_id hash) {
    return (uint64_t)kind << 32 | (hash & ~TL_IS_HASH);
}

/* Hashes of 64 bits mean the same in every file. Those of 16 collide. */
static bool is_wide(const tl_dftracer *state, tl_string_id hash) {
    return tl_pool_text(state->pool, hash & ~TL_IS_HASH).length >= 16;
}

static tl_string_id look_up(const tl_dftracer *state, char kind, tl_string_id hash, int64_t pid) {
    const tl_string_id *text =
        tl_map_find(&state->definitions, (uint64_t[]){hash_key(kind, hash), (uint64_t)pid});
    if (!text)
        text = tl_map_find(&state->definitions, (uint64_t[]){hash_key(kind, hash), (uint64_t)ANY_PROCESS});
    if (text || kind == 'H' || !is_wide(state, hash))
        return text ? *text : 0;
    /* A child with a file of its own does not repeat its parent's definitions. The parent's file may not
     * have been read yet, so only a second pass is sure. */
    state->source->reading.late_columns |= TL_BORROWED_COLUMNS;
    return tl_pool_shared(state->pool, hash_key(kind, hash));
}

tl_string_id tl_dftracer_text_of(const tl_dftracer *state, char kind, tl_slice hash, int64_t pid) {
    return look_up(state, kind, tl_pool_intern(state->pool, hash), pid);
}

/* Returns the text that it replaces. */
static tl_string_id define(tl_dftracer *state, uint64_t key, int64_t pid, tl_string_id text) {
    tl_string_id *slot = tl_map_put(&state->definitions, (uint64_t[]){key, (uint64_t)pid});
    state->out_of_memory |= !slot;
    if (!slot)
        return 0;
    tl_string_id before = *slot;
    *slot = text;
    return before;
}

static unsigned learn_rank(tl_dftracer *state, int64_t pid, tl_string_id host, tl_slice value) {
    tl_map *ranks = &state->source->facts.process_ranks;
    uint64_t key[] = {(uint64_t)pid, host};
    int64_t rank;
    if (!tl_parse_scaled(value, 1, &rank) || tl_map_find(ranks, key))
        return 0;
    int64_t *slot = tl_map_put(ranks, key);
    state->out_of_memory |= !slot;
    if (slot)
        *slot = rank;
    return TL_NEED_RANK;
}

unsigned tl_dftracer_learn(tl_dftracer *state, tl_json_decoder *json, tl_string_cache *strings,
                           const tl_event *record) {
    enum { NAME, VALUE, HOST, KEYS };
    static const tl_slice keys[KEYS] = {{"name", 4}, {"value", 5}, {"hhash", 5}};
    tl_json_token found[KEYS];
    tl_json_find(json, record->args, keys, KEYS, found);
    if (!found[NAME].type || !found[VALUE].type)
        return 0;
    char kind = tl_pool_text(state->pool, record->name).data[0];
    /* Under MPI the tracer writes the rank as PR. A program that logs its own writes CM. */
    if (kind == 'P' || kind == 'C') {
        tl_string_id host =
            found[HOST].type ? look_up(state, 'H', tl_intern(strings, found[HOST].text), record->pid) : 0;
        return tl_slice_is(found[NAME].text, "rank") ? learn_rank(state, record->pid, host, found[VALUE].text)
                                                     : 0;
    }
    tl_string_id hash = tl_intern(strings, found[VALUE].text);
    uint64_t key = hash_key(kind, hash);
    tl_string_id text = tl_intern(strings, tl_json_text(json, found[NAME]));
    tl_string_id before = define(state, key, record->pid, text);
    define(state, key, ANY_PROCESS, text);
    if (is_wide(state, hash))
        tl_pool_share(state->pool, key, text);
    if (before && before != text)
        tl_sightings_add(&state->redefined[place_of(kind)], record->position, 1);
    return 0;
}

void tl_dftracer_start(tl_dftracer *state, const tl_event *event) {
    uint64_t *offset = tl_map_put(&state->running, (uint64_t[]){(uint64_t)event->pid});
    state->out_of_memory |= !offset;
    if (offset)
        *offset = event->position;
}

void tl_dftracer_end(tl_dftracer *state, const tl_event *event) {
    tl_map_remove(&state->running, (uint64_t[]){(uint64_t)event->pid});
}

static tl_string_id resolve(tl_dftracer *state, char kind, tl_string_id id, int64_t pid, uint64_t offset) {
    if (!(id & TL_IS_HASH))
        return id;
    tl_string_id text = look_up(state, kind, id, pid);
    if (!text)
        tl_sightings_add(&state->undefined[place_of(kind)], offset, 1);
    return text ? text : id & ~TL_IS_HASH;
}

void tl_dftracer_resolve_event(tl_dftracer *state, tl_event *event) {
    event->host = resolve(state, 'H', event->host, event->pid, event->position);
    event->file = resolve(state, 'F', event->file, event->pid, event->position);
}

static void resolve_column(tl_dftracer *state, char kind, const tl_batch *batch, tl_string_id *column,
                           size_t first, size_t end) {
    tl_string_id previous = 0; /* the last row's hash, if it was defined */
    for (size_t row = first; row < end; row++) {
        tl_string_id id = column[row];
        if (previous && id == previous && batch->pid[row] == batch->pid[row - 1]) {
            column[row] = column[row - 1];
            continue;
        }
        uint64_t undefined = state->undefined[place_of(kind)].count;
        column[row] = resolve(state, kind, id, batch->pid[row], batch->position[row]);
        previous = undefined == state->undefined[place_of(kind)].count ? id : 0;
    }
}

void tl_dftracer_resolve_rows(tl_dftracer *state, tl_batch *batch, size_t first, size_t end) {
    if (batch->host)
        resolve_column(state, 'H', batch, batch->host, first, end);
    if (batch->file)
        resolve_column(state, 'F', batch, batch->file, first, end);
}

tl_slice tl_dftracer_spell_out(tl_dftracer *state, const tl_event *event, tl_arena *arena) {
    if (!event->args.length)
        return event->args;
    tl_buffer out = {0};
    tl_buffer_add_char(&out, '{');
    for (tl_json_items items = tl_json_items_of(event->args); tl_json_next(&items);) {
        tl_slice key = items.key.text;
        bool is_folder = tl_slice_is(key, "cwd");
        if (!is_folder && !(key.length > 5 && tl_slice_is(tl_slice_from(key, key.length - 5), "_hash")))
            continue;
        tl_string_id text =
            look_up(state, is_folder ? 'F' : 'S', tl_pool_intern(state->pool, items.value.text), event->pid);
        if (!text)
            continue;
        tl_add_json_string(&out, is_folder ? TL_LITERAL("cwd_path") : (tl_slice){key.data, key.length - 5});
        tl_buffer_add_char(&out, ':');
        tl_add_json_string(&out, tl_pool_text(state->pool, text));
        tl_buffer_add_char(&out, ',');
    }
    tl_buffer_add(&out, tl_slice_from(event->args, 1));
    state->out_of_memory |= out.failed;
    tl_slice args = out.failed ? event->args : tl_arena_copy(arena, tl_buffer_slice(&out));
    tl_buffer_free(&out);
    return args;
}

void tl_dftracer_ranks(const tl_dftracer *state, tl_batch *batch, int64_t fallback) {
    const tl_map *ranks = &state->source->facts.process_ranks;
    for (size_t row = 0; row < batch->count; row++) {
        if (row && batch->pid[row] == batch->pid[row - 1] && batch->host[row] == batch->host[row - 1]) {
            batch->rank[row] = batch->rank[row - 1];
            continue;
        }
        const int64_t *rank = tl_map_find(ranks, (uint64_t[]){(uint64_t)batch->pid[row], batch->host[row]});
        if (!rank)
            rank = tl_map_find(ranks, (uint64_t[]){(uint64_t)batch->pid[row], 0});
        batch->rank[row] = rank ? *rank : fallback;
    }
}
