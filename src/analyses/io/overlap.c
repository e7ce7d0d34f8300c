/* Unions of intervals, and their intersections with compute, in one sweep by begin.
 *
 * From the latest begin on, any union is one stretch up to its reach. So what an interval adds to its own
 * union meets another union only between those two reaches. */
#include "analyses/io/report.h"

#include <stdlib.h>

enum { MOST_METERS = 5 };

/* The job or a process: its compute hides the intervals of its meters. */
typedef struct {
    bool has_compute;
    int64_t reach_ns;
    TL_ARRAY(uint32_t) open; /* the meters that may reach further */
} scope;

/* Where a track's intervals go: into meters, or for a hider into scopes. */
typedef struct {
    uint32_t count;
    uint32_t targets[MOST_METERS];
} route;

typedef struct {
    tl_map *meters;
    tl_map scopes; /* (IO_OF_PROCESS or 0, host, pid) -> scope */
    tl_map routes; /* tl_track -> route */
} sweep;

static bool find_scope(sweep *s, const io_key *key, uint32_t *index) {
    size_t before = s->scopes.count;
    scope *found =
        tl_map_put(&s->scopes, (uint64_t[]){key->kind & IO_OF_PROCESS, key->name, (uint64_t)key->number});
    if (!found)
        return false;
    found->reach_ns = s->scopes.count > before ? INT64_MIN : found->reach_ns;
    *index = (uint32_t)tl_map_index(&s->scopes, found);
    return true;
}

static bool add_meter(sweep *s, route *r, io_key key) {
    size_t before = s->meters->count;
    io_meter *meter = tl_map_put(s->meters, key.words);
    if (!meter)
        return false;
    meter->reach_ns = s->meters->count > before ? INT64_MIN : meter->reach_ns;
    r->targets[r->count++] = (uint32_t)tl_map_index(s->meters, meter);
    return find_scope(s, &key, &meter->scope);
}

static bool plan_route(sweep *s, io_key track, route *r) {
    uint64_t window = track.window;
    uint32_t kind = track.kind;
    io_key process = {
        {window, track.name, IO_OF_PROCESS | (kind < IO_KINDS ? IO_ANY_CALL : kind), track.number}};
    if (kind == IO_HIDER) {
        r->count = 2;
        return find_scope(s, &(io_key){0}, &r->targets[0]) && find_scope(s, &process, &r->targets[1]);
    }
    return (!track.cat || add_meter(s, r, (io_key){{window, 0, IO_LAYER, 0, track.cat}})) &&
           (kind == IO_NO_CALL ||
            (add_meter(s, r, process) && add_meter(s, r, (io_key){{window, 0, kind}}))) &&
           (kind >= IO_KINDS || add_meter(s, r, (io_key){{window, 0, IO_ANY_CALL}})) &&
           (kind > IO_WRITE || add_meter(s, r, (io_key){{window, 0, IO_TRANSFER}}));
}

static uint64_t length(int64_t from_ns, int64_t to_ns) {
    return to_ns > from_ns ? (uint64_t)to_ns - (uint64_t)from_ns : 0;
}

static bool measure(sweep *s, uint32_t index, tl_interval interval) {
    io_meter *meter = tl_map_value(s->meters, index);
    scope *within = tl_map_value(&s->scopes, meter->scope);
    int64_t from_ns = TL_MAX(interval.begin_ns, meter->reach_ns);
    meter->busy_ns += length(from_ns, interval.end_ns);
    meter->hidden_ns += length(from_ns, TL_MIN(interval.end_ns, within->reach_ns));
    meter->reach_ns = TL_MAX(from_ns, interval.end_ns);
    return meter->is_open || (meter->is_open = tl_array_push(&within->open, index));
}

static void hide(sweep *s, scope *within, tl_interval interval) {
    int64_t from_ns = TL_MAX(interval.begin_ns, within->reach_ns);
    for (size_t i = within->open.count; i-- > 0;) {
        io_meter *meter = tl_map_value(s->meters, within->open.items[i]);
        meter->hidden_ns += length(from_ns, TL_MIN(interval.end_ns, meter->reach_ns));
        meter->is_open = meter->reach_ns > interval.end_ns;
        if (!meter->is_open)
            within->open.items[i] = within->open.items[--within->open.count];
    }
    within->reach_ns = TL_MAX(from_ns, interval.end_ns);
    within->has_compute = true;
}

static bool visit(void *self, const tl_track *track, uint64_t *note, tl_interval interval, tl_error *error) {
    sweep *s = self;
    io_key key = {0};
    memcpy(key.words, track, sizeof *track);
    if (!*note) {
        route *found = tl_map_put(&s->routes, track->words);
        if (!found || (!found->count && !plan_route(s, key, found)))
            return tl_out_of_memory(error);
        *note = tl_map_index(&s->routes, found) + 1;
    }
    const route *r = tl_map_value(&s->routes, *note - 1);
    for (size_t i = 0; i < r->count; i++)
        if (key.kind == IO_HIDER)
            hide(s, tl_map_value(&s->scopes, r->targets[i]), interval);
        else if (!measure(s, r->targets[i], interval))
            return tl_out_of_memory(error);
    return true;
}

bool io_sweep(io_report *report, tl_error *error) {
    report->meters = tl_map_make(IO_BY_CAT, sizeof(io_meter));
    sweep s = {&report->meters, tl_map_make(3, sizeof(scope)), tl_map_make(IO_BY_CAT, sizeof(route))};
    bool ok = tl_intervals_visit(report->ledger->intervals, visit, &s, error);
    for (size_t i = 0; ok && i < report->meters.count; i++) {
        io_meter *meter = tl_map_value(&report->meters, i);
        meter->has_compute = ((scope *)tl_map_value(&s.scopes, meter->scope))->has_compute;
    }
    for (size_t i = 0; i < s.scopes.count; i++)
        free(((scope *)tl_map_value(&s.scopes, i))->open.items);
    tl_map_free(&s.scopes);
    tl_map_free(&s.routes);
    tl_intervals_free(report->ledger->intervals);
    report->ledger->intervals = NULL;
    return ok;
}
