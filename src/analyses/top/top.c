#include "analyses/windows.h"
#include "query/grouping.h"
#include "query/percentile.h"

#include <stdlib.h>

/* An aggregate gives an argument F as F_sum, F_min and F_max, or as F if it never varied. */
enum { PLAIN, SUM, MIN, MAX, FORMS };
enum { RECENT_GROUPS = 1024, COUNTED_KEYS = 2048, COUNTERS = 4 };

typedef struct {
    const tl_run *run;
    tl_grouping grouping;
    tl_field value[FORMS];
    tl_column columns[TL_MAX_KEYS + 1 + TL_SUMMARY_COLUMNS + TL_PERCENTILE_COLUMNS];
    double percent; /* 0 for none */
    size_t column_count;
    tl_ordering orderings[3];
} question;

typedef struct {
    uint64_t count;
    tl_summary summary;
} group;

typedef struct {
    tl_string_id key;
    group *group;
} recent_group;

typedef struct {
    const question *question;
    tl_map groups;
    size_t saved; /* groups */
    tl_string_cache *strings;
    recent_group recent[RECENT_GROUPS]; /* when the key is one string */
    /* Events with no duration, by the id of such a key, until `settle_counts` moves them to their groups.
     * Rows take turns among a key's counters, since adding to one must wait for the last addition. */
    uint64_t counts[COUNTED_KEYS][COUNTERS];
} state;

static void free_state(void *self) {
    state *s = self;
    for (size_t i = 0; i < s->groups.count; i++)
        tl_summary_free(&((group *)tl_map_value(&s->groups, i))->summary);
    tl_map_free(&s->groups);
    free(s->strings);
    free(s);
}

static void *make_state(const void *context) {
    const question *q = context;
    state *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->question = q;
    s->groups = tl_map_make(q->grouping.words, sizeof(group));
    s->strings = tl_string_cache_new(q->run->pool);
    if (s->strings)
        return s;
    free_state(s);
    return NULL;
}

static group *find_group(state *s, const tl_batch *batch, size_t row) {
    uint64_t key[TL_MAX_KEY_WORDS];
    tl_grouping_key(&s->question->grouping, batch, row, s->strings, key);
    size_t capacity = s->groups.capacity;
    group *found = tl_map_put(&s->groups, key);
    if (s->groups.capacity != capacity)
        memset(s->recent, 0, sizeof s->recent);
    return found;
}

static bool add_aggregate(group *g, tl_calls calls, int64_t dur) {
    g->count += calls.count;
    return dur == TL_NONE ||
           tl_summary_add_lump(&g->summary, calls.count, tl_int(dur), tl_int_or_null(calls.shortest),
                               tl_int_or_null(calls.longest));
}

static group *find_and_keep(state *s, const tl_batch *batch, size_t row, tl_string_id key) {
    group *found = find_group(s, batch, row);
    s->recent[key % RECENT_GROUPS] = (recent_group){key, found};
    return found;
}

/* When the key is one string. NULL without memory. */
TL_INLINE group *recall_group(state *s, const tl_batch *batch, size_t row, tl_string_id key) {
    const recent_group *recent = &s->recent[key % RECENT_GROUPS];
    return TL_LIKELY(recent->key == key && recent->group) ? recent->group : find_and_keep(s, batch, row, key);
}

/* Compiled apart for the usual batch: one string as the key, and no aggregates. */
TL_INLINE bool add_rows(state *s, const tl_batch *batch, const tl_string_id *keys, bool has_aggregates) {
    const int64_t *durations = batch->dur;
    for (size_t row = 0, count = batch->count; row < count; row++) {
        group *g = keys ? recall_group(s, batch, row, keys[row]) : find_group(s, batch, row);
        if (TL_UNLIKELY(!g))
            return false;
        int64_t dur = durations[row];
        if (has_aggregates && batch->kind[row] == TL_AGGREGATE) {
            if (!add_aggregate(g, batch->calls[row], dur))
                return false;
            continue;
        }
        g->count++;
        if (dur != TL_NONE && TL_UNLIKELY(!tl_summary_add(&g->summary, dur)))
            return false;
    }
    return true;
}

/* Each is compared with the next. */
static bool lacks_durations(const tl_batch *batch) {
    return !batch->count || (batch->dur[0] == TL_NONE &&
                             !memcmp(batch->dur, batch->dur + 1, (batch->count - 1) * sizeof *batch->dur));
}

static bool count_rows(state *s, const tl_batch *batch, const tl_string_id *keys) {
    for (size_t row = 0, count = batch->count; row < count; row++) {
        if (TL_LIKELY(keys[row] < COUNTED_KEYS)) {
            s->counts[keys[row]][row % COUNTERS]++;
            continue;
        }
        group *g = recall_group(s, batch, row, keys[row]);
        if (!g)
            return false;
        g->count++;
    }
    return true;
}

/* Before the groups are read. No batch may follow. */
static bool settle_counts(state *s, tl_error *error) {
    for (uint64_t key = 0; key < COUNTED_KEYS; key++) {
        uint64_t count = 0;
        for (size_t i = 0; i < COUNTERS; i++)
            count += s->counts[key][i];
        if (!count)
            continue;
        group *g = tl_map_put(&s->groups, &key);
        if (!g)
            return tl_out_of_memory(error);
        g->count += count;
        memset(s->counts[key], 0, sizeof s->counts[key]);
    }
    return true;
}

static bool add_durations(state *s, const tl_batch *batch) {
    const tl_grouping *grouping = &s->question->grouping;
    const tl_string_id *keys = grouping->words == 1 ? tl_field_strings(grouping->fields[0], batch) : NULL;
    if (!keys || memchr(batch->kind, TL_AGGREGATE, batch->count))
        return add_rows(s, batch, keys, true);
    return lacks_durations(batch) ? count_rows(s, batch, keys) : add_rows(s, batch, keys, false);
}

/* Events without the value are left out. */
static bool add_value(state *s, const tl_batch *batch, size_t row) {
    const tl_field *fields = s->question->value;
    tl_value forms[FORMS] = {tl_value_as_number(tl_field_value(fields[PLAIN], batch, row))};
    uint64_t calls = batch->kind[row] == TL_AGGREGATE ? batch->calls[row].count : 0;
    for (size_t form = SUM; calls && form < FORMS && fields[PLAIN].id == TL_FIELD_ARG; form++)
        forms[form] = tl_value_as_number(tl_field_value(fields[form], batch, row));
    if (!forms[PLAIN].type && !forms[SUM].type)
        return true;
    group *g = find_group(s, batch, row);
    if (!g)
        return false;
    g->count += TL_MAX(calls, 1);
    if (!calls)
        return tl_summary_add_value(&g->summary, forms[PLAIN]);
    if (!forms[SUM].type) {
        forms[MIN] = forms[MAX] = forms[PLAIN];
        forms[SUM] = forms[PLAIN].type == TL_INT ? tl_wide((tl_i128)forms[PLAIN].i * calls)
                                                 : tl_real((double)(tl_value_real(forms[PLAIN]) * calls));
    }
    return !forms[SUM].type || tl_summary_add_lump(&g->summary, calls, forms[SUM], forms[MIN], forms[MAX]);
}

static bool add_batch(void *self, const tl_batch *batch, tl_error *error) {
    state *s = self;
    if (s->question->value[PLAIN].id == TL_FIELD_DUR)
        return add_durations(s, batch) || tl_out_of_memory(error);
    for (size_t row = 0; row < batch->count; row++)
        if (!add_value(s, batch, row))
            return tl_out_of_memory(error);
    return true;
}

static bool merge_states(void *into, void *from, tl_error *error) {
    if (!settle_counts(from, error))
        return false;
    tl_map *groups = &((state *)from)->groups;
    for (size_t i = 0; i < groups->count; i++) {
        group *other = tl_map_value(groups, i);
        group *g = tl_map_put(&((state *)into)->groups, tl_map_key(groups, i));
        if (!g || !tl_summary_merge(&g->summary, &other->summary))
            return tl_out_of_memory(error);
        g->count += other->count;
        tl_summary_free(&other->summary);
    }
    return true;
}

static bool save_state(const void *context, void *self, tl_buffer *out, bool *has_more, tl_error *error) {
    const question *q = context;
    state *s = self;
    if (!settle_counts(s, error))
        return false;
    for (; s->saved < s->groups.count && out->length < TL_PIECE_SIZE; s->saved++) {
        const group *g = tl_map_value(&s->groups, s->saved);
        tl_grouping_save(&q->grouping, q->run->pool, tl_map_key(&s->groups, s->saved), out);
        tl_wire_add_number(out, g->count);
        tl_summary_save(&g->summary, out);
    }
    *has_more = s->saved < s->groups.count;
    return !out->failed || tl_out_of_memory(error);
}

static bool load_state(const void *context, void *self, tl_wire *piece, tl_error *error) {
    const question *q = context;
    while (piece->rest.length && !piece->is_broken) {
        uint64_t key[TL_MAX_KEY_WORDS];
        tl_grouping_load(&q->grouping, q->run->pool, piece, key);
        uint64_t count = tl_wire_number(piece);
        group *g = tl_map_put(&((state *)self)->groups, key);
        if (!g || !tl_summary_load(&g->summary, piece))
            return tl_out_of_memory(error);
        g->count += count;
    }
    return true;
}

static bool bind_value(question *q, tl_needs *needs, tl_error *error) {
    static const char *const suffixes[FORMS] = {"", "_sum", "_min", "_max"};
    const char *text = tl_setting_text(q->run->settings, "value");
    if (!tl_field_bind(tl_slice_of(text ? text : "dur"), q->run->pool, needs, &q->value[PLAIN], error))
        return tl_fail(error, error->status, "--value: %s", error->message);
    if (q->value[PLAIN].id != TL_FIELD_DUR && q->value[PLAIN].id != TL_FIELD_ARG)
        return tl_fail(error, TL_ERROR_USAGE, "--value takes dur or a numeric argument, such as args.ret");
    bool ok = true;
    for (size_t form = SUM; ok && form < FORMS && q->value[PLAIN].id == TL_FIELD_ARG; form++) {
        tl_buffer name = {0};
        tl_buffer_printf(&name, "%s%s", q->value[PLAIN].label, suffixes[form]);
        ok = name.failed ? tl_out_of_memory(error)
                         : tl_field_bind(tl_buffer_slice(&name), q->run->pool, needs, &q->value[form], error);
        tl_buffer_free(&name);
    }
    return ok;
}

static bool read_question(question *q, tl_fold *fold, tl_error *error) {
    if (!tl_grouping_parse(q->run, &fold->needs, &q->grouping, error))
        return false;
    fold->needs.ignores_starts = true;
    fold->checked_args = fold->needs.arg_count;
    if (!bind_value(q, &fold->needs, error) || !tl_percentile_read(q->run->settings, &q->percent, error))
        return false;
    if (q->percent > 0 && q->value[PLAIN].id != TL_FIELD_DUR)
        return tl_fail(error, TL_ERROR_USAGE, "--percentile is for durations, and not for --value");
    size_t keys = q->grouping.count;
    tl_grouping_columns(&q->grouping, q->columns);
    q->columns[keys] = (tl_column){"count", TL_ROLE_AMOUNT, 0};
    memcpy(q->columns + keys + 1,
           q->value[PLAIN].id == TL_FIELD_DUR ? tl_duration_columns : tl_amount_columns,
           sizeof tl_duration_columns);
    q->column_count = keys + 1 + TL_SUMMARY_COLUMNS;
    for (size_t i = 0; q->percent > 0 && i < TL_PERCENTILE_COLUMNS; i++)
        q->columns[q->column_count++] = tl_percentile_columns[i];
    q->orderings[1] = (tl_ordering){keys + 1, true};
    q->orderings[2] = (tl_ordering){keys, true};
    return tl_run_ordering(q->run, q->columns, q->column_count, q->columns[keys + 1].name, &q->orderings[0],
                           error);
}

static tl_table *new_table(const question *q, uint64_t window) {
    const char *title = q->value[PLAIN].id == TL_FIELD_DUR ? "Durations" : q->value[PLAIN].label;
    return tl_run_table(q->run, &(tl_schema){"top", title, q->columns, q->column_count}, window);
}

static bool add_tables(tl_run *run, void *self, tl_answer *answer, tl_error *error) {
    state *s = self;
    if (!settle_counts(s, error))
        return false;
    const question *q = s->question;
    tl_window_tables tables = tl_window_tables_make(answer);
    uint64_t lumpy = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < s->groups.count; i++) {
        const uint64_t *key = tl_map_key(&s->groups, i);
        group *g = tl_map_value(&s->groups, i);
        uint64_t window = tl_grouping_window(&q->grouping, key);
        tl_table *table = tl_window_table(&tables, window);
        if (!table)
            table = tl_window_tables_add(&tables, window, new_table(q, window));
        tl_value *cells = table ? tl_table_add_row(table) : NULL;
        ok = cells;
        if (!ok)
            break;
        tl_grouping_cells(&q->grouping, run->pool, key, cells);
        cells[q->grouping.count] = tl_uint(g->count);
        tl_value *figures = cells + q->grouping.count + 1;
        tl_summary_fill(&g->summary, figures);
        if (q->percent > 0)
            tl_percentile_fill(&g->summary, q->percent, figures, figures + TL_SUMMARY_COLUMNS);
        lumpy += tl_summary_has_lumps(&g->summary);
        /* With a limit, rows that cannot make it go early. */
        if (run->limit && table->row_count / 2 > TL_MAX(run->limit, 1024))
            tl_table_arrange(table, q->orderings, TL_COUNT(q->orderings), run->limit);
    }
    if (ok && !s->groups.count)
        ok = tl_window_tables_add(&tables, 0, new_table(q, 0));
    tl_window_tables_finish(&tables, q->orderings, TL_COUNT(q->orderings), run->limit);
    tl_notices_add(&run->notices, TL_NOTICE_UNKNOWN, NULL, TL_NO_OFFSET, lumpy,
                   "a row includes aggregate records, which keep no deviation or percentiles");
    tl_notices_add(&run->notices, TL_NOTICE_EMPTY, NULL, TL_NO_OFFSET,
                   !s->groups.count && q->value[PLAIN].id == TL_FIELD_ARG,
                   "no selected event has a number for --value");
    return ok || tl_out_of_memory(error);
}

static bool plan_top(tl_run *run, tl_fold *fold, tl_answer *answer, tl_error *error) {
    question *q = calloc(1, sizeof *q);
    if (!tl_answer_add_pages(answer, (tl_pages){.state = q, .free = free}, error))
        return false;
    q->run = run;
    *fold = (tl_fold){.needs = fold->needs,
                      .context = q,
                      .make = make_state,
                      .add = add_batch,
                      .merge = merge_states,
                      .free = free_state,
                      .save = save_state,
                      .load = load_state};
    return read_question(q, fold, error);
}

static const tl_column usual_columns[] = {{"name"}, {"count", TL_ROLE_AMOUNT}, TL_DURATION_COLUMNS};

const tl_analysis tl_top = {
    {.name = "top",
     .summary = "where the time goes: count, total and percentiles by name or any field",
     .description =
         "Groups events, and sums up their durations or a numeric argument. An event with no duration is\n"
         "counted and adds no time. Percentiles are within 1%.",
     .examples = "tracelode top traces/\n"
                 "tracelode top traces/ --by file --where 'cat == \"POSIX\"'\n"
                 "tracelode top traces/ --by rank,name --sort p99_ns --limit 5\n"
                 "tracelode top traces/ --value args.ret --where 'name =* \"*read*\"'\n",
     .options =
         (const tl_option[]){{"by", "FIELD,...", "what to group by (default: name)"},
                             {"value", "FIELD", "dur (the default), or a numeric argument such as args.ret"},
                             TL_PERCENTILE_OPTION,
                             {0}},
     .screen_rows = 20},
    tl_answer_by_fold,
    tl_only_schema,
    .details = &(const tl_schema)TL_SCHEMA("top", "Durations", usual_columns),
    .plan = plan_top,
    .finish = add_tables,
};
