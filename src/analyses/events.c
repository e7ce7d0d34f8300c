#include "analyses/analysis.h"
#include "query/selection.h"
#include "query/sorting_fold.h"
#include "query/timeline.h"

#include <stdlib.h>

enum { TS, DUR, KIND, NAME, CAT, PID, TID, CPU, HOST, FILE_NAME, ARGS, COLUMNS };
enum { PAGE_ROWS = 1024, PAGE_BYTES = 1 << 20 };

static const tl_column columns[COLUMNS] = {
    {"ts_ns", TL_ROLE_TIME_NS, 0},
    {"dur_ns", TL_ROLE_NS, 0},
    {"kind", TL_ROLE_LABEL, 0},
    {"name", TL_ROLE_LABEL, 0},
    {"cat", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
    {"pid", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
    {"tid", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
    {"cpu", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN, "cpu.id"},
    {"host", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
    {"file", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
    {"args", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
};

static const tl_schema schema = TL_SCHEMA("events", "Events", columns);

/* In the sorter, the text of its arguments follows it. */
typedef struct {
    int64_t ts, dur, pid, tid, cpu;
    uint64_t source_order, position;
    tl_string_id name, cat, host, file;
    uint32_t args_length, kind;
} listed_event;

/* An event that was read and not yet listed. */
typedef struct {
    const listed_event *event; /* NULL after the last */
    const char *args;
    uint64_t window;
} waiting;

/* Events come from the sorter and, when they are wanted by time, straight from ordered streams. */
typedef struct {
    tl_run *run;
    tl_needs needs;
    tl_ordering ordering;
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
} listing;

TL_INLINE tl_value cell_of(const tl_pool *pool, const listed_event *event, size_t column) {
    switch (column) {
    case TS: return tl_int_or_null(event->ts);
    case DUR: return tl_int_or_null(event->dur);
    case KIND: return tl_text(tl_slice_of(tl_kind_names[event->kind]));
    case NAME: return tl_pooled(pool, event->name);
    case CAT: return tl_pooled(pool, event->cat);
    case PID: return tl_track_value(pool, event->pid);
    case TID: return tl_track_value(pool, event->tid);
    case CPU: return tl_int_or_null(event->cpu);
    case HOST: return tl_pooled(pool, event->host);
    case FILE_NAME: return tl_pooled(pool, event->file);
    default: return tl_json((tl_slice){(const char *)(event + 1), event->args_length});
    }
}

static int compare_events(const void *left, const void *right, const void *context) {
    const listing *l = context;
    const listed_event *a = left;
    const listed_event *b = right;
    size_t column = l->ordering.column;
    int order =
        tl_ordering_compare(l->ordering, cell_of(l->run->pool, a, column), cell_of(l->run->pool, b, column));
    order = order ? order : TL_ORDER(a->ts, b->ts);
    order = order ? order : TL_ORDER(a->source_order, b->source_order);
    return order ? order : TL_ORDER(a->position, b->position);
}

/* Times sort by the key alone. Other columns leave it to compare_events. */
static tl_sort_key key_of(const listing *l, const tl_batch *batch, size_t row) {
    tl_sort_key key = {batch->window ? batch->window[row] : 0, 0};
    if (l->ordering.column != TS && l->ordering.column != DUR)
        return key;
    int64_t time = l->ordering.column == TS ? batch->ts[row] : batch->dur[row];
    uint64_t rising = (uint64_t)time - (uint64_t)INT64_MIN;
    key.minor = time == TL_NONE ? UINT64_MAX : l->ordering.descending ? ~rising : rising;
    return key;
}

static listed_event event_of(const tl_batch *batch, size_t row) {
    return (listed_event){batch->source->reading.is_timeless ? TL_NONE : batch->ts[row],
                          batch->dur[row],
                          batch->pid[row],
                          batch->tid[row],
                          batch->cpu[row],
                          batch->source->order,
                          batch->position[row],
                          batch->name[row],
                          batch->cat[row],
                          batch->host[row],
                          batch->file[row],
                          (uint32_t)batch->args[row].length,
                          batch->kind[row]};
}

static bool add_batch(const void *context, tl_sorter *sorter, const tl_batch *batch, tl_error *error) {
    for (size_t row = 0; row < batch->count; row++) {
        tl_sort_key key = key_of(context, batch, row);
        if (!tl_sorter_wants(sorter, key))
            continue;
        tl_slice args = batch->args[row];
        listed_event *event = tl_sorter_add(sorter, key, sizeof *event + args.length, error);
        if (!event)
            return false;
        *event = event_of(batch, row);
        memcpy(event + 1, args.data, args.length);
    }
    return true;
}

static bool read_sorted(listing *l, tl_error *error) {
    const void *record;
    tl_sort_key key = {0};
    if (!tl_sorter_next(l->sorter, &record, &key, error))
        return false;
    const listed_event *event = record;
    l->sorted = (waiting){event, event ? (const char *)(event + 1) : NULL, key.major};
    return true;
}

static bool read_streamed(listing *l, tl_error *error) {
    const tl_batch *batch = NULL;
    size_t row = 0;
    if (l->timeline && !tl_timeline_next(l->timeline, &batch, &row, error))
        return false;
    l->streamed.event = NULL;
    if (batch) {
        l->streamed_event = event_of(batch, row);
        l->streamed =
            (waiting){&l->streamed_event, batch->args[row].data, batch->window ? batch->window[row] : 0};
    }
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
    l->page = tl_run_table(l->run, &schema, l->page_window);
    if (l->page)
        l->page->layout = TL_LAYOUT_LOG;
    return l->page || tl_out_of_memory(error);
}

/* A listing that its limit stopped has not seen every event, and cannot tell that none has an argument. */
static void finish(listing *l) {
    if (!l->timeline)
        return;
    tl_timeline_close(l->timeline);
    l->timeline = NULL;
    if (!l->run->limit || l->listed < l->run->limit)
        tl_explain_selection(l->run, &l->needs, 0);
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
    for (size_t bytes = 0; l->next->event && l->window == l->page_window && l->page->row_count < PAGE_ROWS &&
                           bytes < PAGE_BYTES;) {
        tl_value *cells = tl_table_add_row(l->page);
        tl_slice args = tl_arena_copy(&l->page->text, (tl_slice){l->next->args, l->next->event->args_length});
        if (!cells || l->page->text.failed)
            return tl_out_of_memory(error);
#pragma GCC unroll 10
        for (size_t column = 0; column < ARGS; column++)
            cells[column] = cell_of(l->run->pool, l->next->event, column);
        cells[ARGS] = tl_json(args);
        bytes += args.length;
        l->listed++;
        if (!advance(l, error))
            return false;
    }
    *page = l->page;
    return true;
}

static void free_listing(void *self) {
    listing *l = self;
    tl_timeline_close(l->timeline);
    tl_sorter_free(l->sorter);
    tl_table_free(l->page);
    free(l);
}

static bool answer_events(const tl_analysis *self, tl_run *run, tl_answer *answer, tl_error *error) {
    (void)self;
    listing *l = calloc(1, sizeof *l);
    if (!tl_answer_add_pages(answer, (tl_pages){l, next_page, free_listing, schema.name}, error))
        return false;
    l->run = run;
    l->order =
        (tl_sort_order){compare_events, l, tl_run_sort_memory(run), tl_run_has_windows(run) ? 0 : run->limit};
    l->needs = run->needs;
    l->needs.columns |= TL_NEED_CAT | TL_NEED_THREAD | TL_NEED_CPU | TL_NEED_HOST | TL_NEED_FILE |
                        TL_NEED_POSITION | TL_NEED_ARGS | TL_NEED_CLOCK;
    if (!tl_run_ordering(run, columns, COLUMNS, "ts_ns", &l->ordering, error))
        return false;
    bool is_by_time = l->ordering.column == TS && !l->ordering.descending && !run->has_periods;
    l->sorter =
        tl_fold_into_sorter(run, &(tl_sorting_fold){l->needs, &l->order, add_batch, l, is_by_time}, error);
    if (!l->sorter)
        return false;
    l->timeline = is_by_time ? tl_timeline_open(run, &l->needs, &run->filter, run->limit, error) : NULL;
    return l->timeline || !is_by_time;
}

const tl_analysis tl_events = {
    {.name = "events",
     .summary = "the events themselves, in time order",
     .description =
         "Lists events with their arguments, one a line. Sorting uses a temporary file beyond --memory.",
     .examples = "tracelode events traces/ --limit 10\n"
                 "tracelode events traces/ --sort dur_ns --limit 5\n"
                 "tracelode events traces/ --where 'args.ret < 0' --format json\n"
                 "tracelode events traces/ --begin +10ms --end +11ms\n",
     .options = (const tl_option[]){{0}}},
    answer_events,
    tl_only_schema,
    .details = &schema,
};
