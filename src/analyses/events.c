#include "analyses/analysis.h"
#include "analyses/event_columns.h"
#include "model/vector.h"
#include "query/outcome.h"
#include "query/selection.h"
#include "query/sorting_fold.h"
#include "query/timeline.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { PAGE_ROWS = 1024, PAGE_BYTES = 1 << 20 };

/* In the sorter it is followed by a value for each single argument, the text of all arguments, and the text
 * of those values, which hold its offset from the event. */
typedef struct {
    int64_t ts, dur, pid, tid, cpu, rank;
    uint64_t source_order, position;
    tl_string_id name, cat, host, file;
    uint32_t args_length, kind;
} listed_event;

/* An event that was read and not yet listed. */
typedef struct {
    const listed_event *event; /* NULL after the last */
    const char *args;
    const tl_value *values; /* its batch's; NULL if it is from the sorter */
    uint64_t window;
} waiting;

/* Events come from the sorter and, when they are wanted by time, straight from ordered streams. */
typedef struct {
    tl_run *run;
    event_columns columns;
    bool is_by_time, learns_types;
    atomic_uint types[EVENT_MOST_COLUMNS];
    tl_value kinds[TL_KIND_COUNT];
    tl_sort_order order;
    tl_sorter *sorter;
    tl_timeline *timeline;
    listed_event streamed_event;
    waiting sorted, streamed;
    const waiting *next; /* one of those two; NULL before the first */
    uint64_t window;
    size_t listed; /* in that window */
    tl_table *page;
    uint64_t page_window;
    size_t page_bytes;
} listing;

static waiting unpack(const listing *l, const listed_event *event, uint64_t window) {
    const char *args = event ? (const char *)(event + 1) + l->columns.key_count * sizeof(tl_value) : NULL;
    return (waiting){event, args, NULL, window};
}

static tl_value key_value(const listing *l, const waiting *from, size_t key) {
    if (from->values)
        return from->values[l->columns.key_args[key]];
    tl_value value = ((const tl_value *)(from->event + 1))[key];
    if (tl_value_has_text(value))
        value.text = (const char *)from->event + value.u;
    return value;
}

TL_INLINE tl_value cell_of(const listing *l, const waiting *from, size_t column) {
    const tl_pool *pool = l->run->pool;
    const listed_event *event = from->event;
    switch (column) {
    case EVENT_TS: return tl_int_or_null(event->ts);
    case EVENT_DUR: return tl_int_or_null(event->dur);
    case EVENT_KIND: return l->kinds[event->kind];
    case EVENT_NAME: return tl_pooled(pool, event->name);
    case EVENT_CAT: return tl_pooled(pool, event->cat);
    case EVENT_PID: return tl_track_value(pool, event->pid);
    case EVENT_TID: return tl_track_value(pool, event->tid);
    case EVENT_CPU: return tl_int_or_null(event->cpu);
    case EVENT_HOST: return tl_pooled(pool, event->host);
    case EVENT_FILE: return tl_pooled(pool, event->file);
    case EVENT_ARGS: return tl_json((tl_slice){from->args, event->args_length});
    case EVENT_RANK: return tl_int_or_null(event->rank);
    default: return key_value(l, from, column - EVENT_FIRST_KEY);
    }
}

/* A streamed event is only ever compared by its time. */
static int compare_events(const void *left, const void *right, const void *context) {
    const listing *l = context;
    const listed_event *a = left;
    const listed_event *b = right;
    tl_ordering by = l->columns.ordering;
    const waiting both[] = {unpack(l, a, 0), unpack(l, b, 0)};
    int order = tl_ordering_compare(by, cell_of(l, &both[0], by.column), cell_of(l, &both[1], by.column));
    order = order ? order : TL_ORDER(a->ts, b->ts);
    order = order ? order : TL_ORDER(a->source_order, b->source_order);
    return order ? order : TL_ORDER(a->position, b->position);
}

/* Times sort by the key alone. Other columns leave it to compare_events. */
static tl_sort_key key_of(const listing *l, const tl_batch *batch, size_t row) {
    tl_sort_key key = {batch->window ? batch->window[row] : 0, 0};
    tl_ordering by = l->columns.ordering;
    if (by.column != EVENT_TS && by.column != EVENT_DUR)
        return key;
    int64_t time = by.column == EVENT_TS ? batch->ts[row] : batch->dur[row];
    uint64_t rising = (uint64_t)time - (uint64_t)INT64_MIN;
    key.minor = time == TL_NONE ? UINT64_MAX : by.descending ? ~rising : rising;
    return key;
}

TL_INLINE listed_event event_of(const tl_batch *batch, size_t row) {
    return (listed_event){batch->source->reading.is_timeless ? TL_NONE : batch->ts[row],
                          batch->dur[row],
                          batch->pid ? batch->pid[row] : TL_NONE,
                          batch->tid ? batch->tid[row] : TL_NONE,
                          batch->cpu ? batch->cpu[row] : TL_NONE,
                          batch->rank ? batch->rank[row] : TL_NONE,
                          batch->source->order,
                          batch->position[row],
                          batch->name[row],
                          batch->cat ? batch->cat[row] : 0,
                          batch->host ? batch->host[row] : 0,
                          batch->file ? batch->file[row] : 0,
                          batch->args ? (uint32_t)batch->args[row].length : 0,
                          batch->kind[row]};
}

static bool add_event(const listing *l, tl_sorter *sorter, tl_sort_key key, const tl_batch *batch, size_t row,
                      tl_error *error) {
    const event_columns *c = &l->columns;
    tl_slice args = batch->args ? batch->args[row] : TL_LITERAL("");
    size_t offset = sizeof(listed_event) + c->key_count * sizeof(tl_value);
    size_t size = offset + args.length;
    for (size_t i = 0; i < c->key_count; i++) {
        tl_value value = tl_batch_values(batch, row)[c->key_args[i]];
        size += tl_value_has_text(value) ? value.length : 0;
    }
    listed_event *event = tl_sorter_add(sorter, key, size, error);
    if (!event)
        return false;
    *event = event_of(batch, row);
    memcpy((char *)event + offset, args.data, args.length);
    offset += args.length;
    tl_value *values = (tl_value *)(event + 1);
    for (size_t i = 0; i < c->key_count; i++) {
        values[i] = tl_batch_values(batch, row)[c->key_args[i]];
        if (!tl_value_has_text(values[i]))
            continue;
        memcpy((char *)event + offset, values[i].text, values[i].length);
        values[i].u = offset;
        offset += values[i].length;
    }
    return true;
}

static bool learn_types(const void *context, tl_sorter *sorter, const tl_batch *batch, tl_error *error) {
    (void)sorter;
    (void)error;
    listing *l = (listing *)context;
    const int64_t *ids[] = {batch->pid, batch->tid};
    for (size_t i = 0; i < TL_COUNT(ids); i++) {
        unsigned types = 0;
        for (size_t row = 0; ids[i] && row < batch->count; row++)
            types |= tl_types_of(tl_track_value(batch->pool, ids[i][row]));
        l->types[EVENT_PID + i] |= types;
    }
    for (size_t i = 0; i < l->columns.key_count; i++) {
        unsigned types = 0;
        for (size_t row = 0; row < batch->count; row++)
            types |= tl_types_of(tl_batch_values(batch, row)[l->columns.key_args[i]]);
        l->types[EVENT_FIRST_KEY + i] |= types;
    }
    return true;
}

static bool add_batch(const void *context, tl_sorter *sorter, const tl_batch *batch, tl_error *error) {
    const listing *l = context;
    if (l->learns_types)
        learn_types(context, sorter, batch, error);
    for (size_t row = 0; row < batch->count; row++) {
        tl_sort_key key = key_of(l, batch, row);
        if (tl_sorter_wants(sorter, key) && !add_event(l, sorter, key, batch, row, error))
            return false;
    }
    return true;
}

static bool read_sorted(listing *l, tl_error *error) {
    const void *record;
    tl_sort_key key = {0};
    if (!tl_sorter_next(l->sorter, &record, &key, error))
        return false;
    l->sorted = unpack(l, record, key.major);
    return true;
}

TL_INLINE waiting waiting_of(const tl_batch *batch, size_t row, listed_event *room) {
    *room = event_of(batch, row);
    return (waiting){room, batch->args ? batch->args[row].data : NULL,
                     batch->arg_count ? tl_batch_values(batch, row) : NULL,
                     batch->window ? batch->window[row] : 0};
}

static bool read_streamed(listing *l, tl_error *error) {
    const tl_batch *batch = NULL;
    size_t row = 0;
    if (l->timeline && !tl_timeline_next(l->timeline, &batch, &row, error))
        return false;
    l->streamed = batch ? waiting_of(batch, row, &l->streamed_event) : (waiting){0};
    return true;
}

/* Moves to the next event that the limit lets through. */
static bool advance(listing *l, tl_error *error) {
    bool is_full = l->run->limit && l->listed == l->run->limit;
    if (l->next && is_full && !tl_run_has_windows(l->run)) {
        l->sorted.event = l->streamed.event = NULL;
        return true;
    }
    do {
        if ((l->next != &l->streamed && !read_sorted(l, error)) ||
            (l->next != &l->sorted && !read_streamed(l, error)))
            return false;
        bool streamed_first = l->streamed.event &&
                              (!l->sorted.event || compare_events(l->streamed.event, l->sorted.event, l) < 0);
        l->next = streamed_first ? &l->streamed : &l->sorted;
        l->listed = l->next->window == l->window ? l->listed : 0;
        l->window = l->next->window;
    } while (is_full && l->listed && l->next->event);
    return true;
}

static bool start_page(listing *l, tl_error *error) {
    if (l->page && l->page_window == l->window) {
        tl_table_clear(l->page);
        l->page->continues = true;
        return true;
    }
    tl_table_free(l->page);
    l->page_window = l->window;
    unsigned types[EVENT_MOST_COLUMNS];
    for (size_t i = 0; i < EVENT_MOST_COLUMNS; i++)
        types[i] = l->types[i];
    l->page = event_columns_table(l->run, &l->columns, l->learns_types ? types : NULL, l->page_window);
    return l->page || tl_out_of_memory(error);
}

/* A listing that its limit stopped has not seen every event, and cannot tell that none has an argument. */
static void finish(listing *l) {
    if (!l->timeline)
        return;
    tl_timeline_close(l->timeline);
    l->timeline = NULL;
    if (!l->run->limit || l->listed < l->run->limit)
        tl_explain_selection(l->run, &l->columns.needs, l->columns.needs.arg_count);
}

TL_INLINE tl_value kept_cell(listing *l, const waiting *from, size_t column) {
    tl_value value = cell_of(l, from, column);
    if (column >= EVENT_ARGS && tl_value_has_text(value)) {
        value.text = tl_arena_copy(&l->page->text, tl_value_text(value)).data;
        l->page_bytes += value.length;
    }
    return value;
}

/* The loops over columns are unrolled, which leaves no choice to make for each cell. */
static bool list_next(listing *l) {
    const event_columns *c = &l->columns;
    tl_value *cells = tl_table_add_row(l->page);
    if (!cells)
        return false;
#pragma GCC unroll 12
    for (size_t column = 0; column < EVENT_FIRST_KEY; column++)
        if (c->places[column] != EVENT_NO_PLACE)
            cells[c->places[column]] = kept_cell(l, l->next, column);
    for (size_t column = EVENT_FIRST_KEY; column < EVENT_FIRST_KEY + c->key_count; column++)
        cells[c->places[column]] = kept_cell(l, l->next, column);
    l->listed++;
    return true;
}

TL_INLINE void list_column(listing *l, const tl_timeline_event *events, size_t count, size_t column,
                           tl_value *rows) {
    int place = l->columns.places[column];
    size_t width = l->columns.width;
    for (size_t i = 0; place != EVENT_NO_PLACE && i < count; i++) {
        listed_event event;
        waiting from = waiting_of(events[i].batch, events[i].row, &event);
        rows[i * width + (size_t)place] = kept_cell(l, &from, column);
    }
}

/* Where only streams are left, and nothing is counted, their events are listed a column at a time. */
static bool list_streamed(listing *l) {
    tl_table *page = l->page;
    if (l->sorted.event || l->run->limit || tl_run_has_windows(l->run))
        return true;
    tl_timeline_event events[PAGE_ROWS];
    size_t count = tl_timeline_take(l->timeline, events, PAGE_ROWS - page->row_count);
    if (!tl_array_reserve(&page->cells, PAGE_ROWS * l->columns.width))
        return false;
    tl_value *rows = page->cells.items + page->cells.count;
    page->cells.count += count * l->columns.width;
    page->row_count += count;
#pragma GCC unroll 12
    for (size_t column = 0; column < EVENT_FIRST_KEY; column++)
        list_column(l, events, count, column, rows);
    for (size_t key = 0; key < l->columns.key_count; key++)
        list_column(l, events, count, EVENT_FIRST_KEY + key, rows);
    return true;
}

static bool next_page(void *self, const tl_table **page, tl_error *error) {
    listing *l = self;
    *page = NULL;
    if (l->next && !l->next->event) {
        finish(l);
        return true;
    }
    if ((!l->next && !advance(l, error)) || !start_page(l, error))
        return false;
    l->page_bytes = 0;
    while (l->next->event && l->window == l->page_window && l->page->row_count < PAGE_ROWS &&
           l->page_bytes < PAGE_BYTES) {
        if (!list_next(l) || !list_streamed(l))
            return tl_out_of_memory(error);
        if (!advance(l, error))
            return false;
    }
    *page = l->page;
    return !l->page->text.failed || tl_out_of_memory(error);
}

static void free_listing(void *self) {
    listing *l = self;
    tl_timeline_close(l->timeline);
    tl_sorter_free(l->sorter);
    tl_table_free(l->page);
    free(l);
}

/* Arrow wants types before rows. The ids in a stream are integers, but its arguments cost a pass. */
static bool learn_streams_types(listing *l, tl_error *error) {
    if (!tl_fold_prepare_repeats(l->run, error))
        return false;
    bool has_streams = false;
    tl_source_walk walk = {0};
    for (const tl_source *source; (source = tl_next_source(l->run, &walk));)
        has_streams |= tl_streams_of(source) != NULL;
    if (!has_streams)
        return true;
    l->types[EVENT_PID] = l->types[EVENT_TID] = TL_HOLDS(TL_INT);
    if (!l->columns.key_count)
        return true;
    tl_sorting_fold fold = {l->columns.needs, &l->order, learn_types, l};
    fold.needs.columns &= ~(unsigned)TL_NEED_ARGS;
    tl_sorter *empty = tl_fold_into_sorter(l->run, &fold, error);
    bool ok = empty;
    tl_sorter_free(empty);
    return ok;
}

static bool answer_events(const tl_analysis *self, tl_run *run, tl_answer *answer, tl_error *error) {
    (void)self;
    listing *l = calloc(1, sizeof *l);
    if (!tl_answer_add_pages(answer, (tl_pages){l, next_page, free_listing, event_usual_schema.name}, error))
        return false;
    l->run = run;
    l->order =
        (tl_sort_order){compare_events, l, tl_run_sort_memory(run), tl_run_has_windows(run) ? 0 : run->limit};
    for (size_t kind = 0; kind < TL_KIND_COUNT; kind++)
        l->kinds[kind] = tl_text(tl_slice_of(tl_kind_names[kind]));
    const event_columns *c = &l->columns;
    if (!event_columns_choose(run, &l->columns, error))
        return false;
    l->is_by_time = c->ordering.column == EVENT_TS && !c->ordering.descending && !run->has_periods;
    l->learns_types = run->settings->for_arrow;
    if (l->learns_types && l->is_by_time && !learn_streams_types(l, error))
        return false;
    l->sorter =
        tl_fold_into_sorter(run, &(tl_sorting_fold){c->needs, &l->order, add_batch, l, l->is_by_time}, error);
    if (!l->sorter)
        return false;
    if (!l->is_by_time) {
        tl_explain_selection(run, &c->needs, c->needs.arg_count);
        return true;
    }
    l->timeline = tl_timeline_open(run, &c->needs, &run->filter, run->limit, error);
    return l->timeline;
}

const tl_analysis tl_events = {
    {.name = "events",
     .summary = "the events themselves, in time order",
     .description =
         "Lists events with their arguments, one a line. Sorting uses a temporary file beyond --memory.",
     .examples = "tracelode events traces/ --limit 10\n"
                 "tracelode events traces/ --sort dur_ns --limit 5\n"
                 "tracelode events traces/ --where 'args.ret < 0' --format json\n"
                 "tracelode events traces/ --columns ts_ns,name,args.ret --format csv\n"
                 "tracelode events traces/ --begin +10ms --end +11ms\n",
     .options =
         (const tl_option[]){
             {"columns", "COLUMN,...", "only these; also rank, and args.KEY for one argument"}, {0}}},
    answer_events,
    tl_only_schema,
    .details = &event_usual_schema,
};
