#include "analyses/io/report.h"
#include "query/arguments.h"
#include "query/window.h"

#include <stdlib.h>

static int by_place(const void *left, const void *right, const void *context) {
    (void)context;
    const io_call *a = left;
    const io_call *b = right;
    return a->source != b->source ? TL_ORDER(a->source, b->source) : TL_ORDER(a->position, b->position);
}

io_ledger *io_ledger_new(const io_question *question, size_t memory) {
    static const size_t key_words[IO_TALLIES] = {IO_BY_TID, IO_BY_NAME, IO_BY_NUMBER, IO_BY_NUMBER};
    io_ledger *ledger = calloc(1, sizeof *ledger);
    if (!ledger)
        return NULL;
    ledger->question = question;
    for (size_t i = 0; i < IO_TALLIES; i++)
        ledger->tallies[i] = io_tally_make(key_words[i]);
    ledger->durations = tl_map_make(IO_BY_NUMBER, sizeof(tl_summary));
    ledger->bins = io_bins_make(question->interval_ns);
    bool lists = question->views & IO_LIST_VIEWS;
    /* The rest is left for the tallies, and for the sweep. */
    ledger->intervals = tl_intervals_new(memory / (lists ? 8 : 2));
    ledger->calls = lists ? tl_sorter_new(&(tl_sort_order){by_place, NULL, memory / 2}) : NULL;
    if (ledger->intervals && (!lists || ledger->calls))
        return ledger;
    io_ledger_free(ledger);
    return NULL;
}

void io_ledger_free(io_ledger *ledger) {
    if (!ledger)
        return;
    for (size_t i = 0; i < IO_TALLIES; i++)
        tl_map_free(&ledger->tallies[i].sums);
    for (size_t i = 0; i < ledger->durations.count; i++)
        tl_summary_free(tl_map_value(&ledger->durations, i));
    tl_map_free(&ledger->durations);
    tl_map_free(&ledger->bins.tally.sums);
    tl_intervals_free(ledger->intervals);
    tl_sorter_free(ledger->calls);
    free(ledger);
}

/* Of texts and not ids, so that it is the same in every process of a team. Never 0 or IO_SEVERAL. */
static uint64_t process_hash(io_ledger *ledger, const io_call *call) {
    const tl_pool *pool = ledger->question->run->pool;
    if (call->host != ledger->hashed_host) {
        ledger->hashed_host = call->host;
        ledger->host_hash = call->host ? tl_hash_slice(tl_pool_text(pool, call->host)) : 0;
    }
    return tl_hash_mix(ledger->host_hash, tl_track_hash(pool, call->pid)) / 2 + 1;
}

/* An aggregate's calls lie somewhere after its start. */
static int64_t extent_of(const io_call *call) {
    return call->lumped ? 0 : TL_MAX(call->dur, 0);
}

static io_sum sum_of(io_ledger *ledger, const io_call *call) {
    io_sum sum = {TL_MAX(call->dur, 0), TL_MAX(call->bytes, 0), TL_MAX(call->lumped, 1), call->errors};
    sum.unsized = call->action <= IO_WRITE && call->bytes == TL_NONE ? sum.count : 0;
    sum.lumped = call->lumped;
    sum.process = process_hash(ledger, call);
    io_sum_set_times(&sum, call->ts, call->ts + extent_of(call));
    return sum;
}

static int64_t class_of_size(int64_t bytes) {
    int64_t class = bytes == TL_NONE ? IO_UNKNOWN_SIZE : 0;
    while (class >= 0 && class + 1 < IO_SIZE_CLASSES && bytes >= io_size_edge(class + 1))
        class += 1;
    return class;
}

static int64_t class_of(const io_call *call) {
    if (!call->lumped)
        return class_of_size(call->bytes);
    int64_t class = class_of_size(call->smallest);
    return class == class_of_size(call->largest) ? class : IO_UNKNOWN_SIZE;
}

static bool add_duration(io_ledger *ledger, const io_key *key, const io_call *call) {
    tl_summary *summary = tl_map_put(&ledger->durations, key->words);
    if (!summary || call->dur == TL_NONE)
        return summary;
    return call->lumped ? tl_summary_add_lump(summary, call->lumped, tl_int(call->dur),
                                              tl_int_or_null(call->shortest), tl_int_or_null(call->longest))
                        : tl_summary_add(summary, call->dur);
}

static bool add_interval(io_ledger *ledger, const io_key *key, const io_call *call, tl_error *error) {
    if (call->lumped || !(ledger->question->views & IO_SWEPT_VIEWS))
        return true;
    tl_track track;
    memcpy(&track, key->words, sizeof track);
    return tl_intervals_add(ledger->intervals, &track, (tl_interval){call->ts, call->ts + extent_of(call)},
                            error);
}

typedef struct {
    io_ledger *ledger;
    const io_call *call;
    io_sum sum;
    bool is_counted;
    tl_error *error;
} entry;

static bool count_in(void *self, uint64_t window) {
    entry *e = self;
    const io_call *call = e->call;
    io_tally *tallies = e->ledger->tallies;
    io_kind kind = io_kind_of(call->action);
    e->is_counted = true;
    io_key thread = {{window, call->host, kind, call->pid, call->cat, kind == IO_NO_CALL ? 0 : call->tid}};
    if (!io_tally_add(&tallies[IO_THREADS], &thread, &e->sum))
        return tl_out_of_memory(e->error);
    if (kind == IO_NO_CALL)
        return !call->cat || add_interval(e->ledger, &thread, call, e->error);
    io_key name = {{window, call->name, kind, call->action}};
    bool has_size = kind <= IO_WRITE && call->errors < e->sum.count;
    bool ok = io_tally_add(&tallies[IO_FILES], &(io_key){{window, call->file, kind}}, &e->sum) &&
              io_tally_add(&tallies[IO_NAMES], &name, &e->sum) && add_duration(e->ledger, &name, call) &&
              (!has_size ||
               io_tally_add(&tallies[IO_SIZES], &(io_key){{window, 0, kind, class_of(call)}}, &e->sum));
    return ok ? add_interval(e->ledger, &thread, call, e->error) : tl_out_of_memory(e->error);
}

bool io_ledger_add(io_ledger *ledger, const io_call *call, tl_error *error) {
    entry e = {ledger, call, sum_of(ledger, call), false, error};
    if (!tl_visit_windows(ledger->question->run, call->ts, call->ts, count_in, &e))
        return false;
    if (!e.is_counted || call->action >= IO_ACTIONS)
        return true;
    uint64_t *counters = ledger->counters;
    counters[IO_KEPT] += e.sum.count;
    counters[IO_UNSIZED] += e.sum.unsized;
    counters[IO_UNTIMED] += call->dur == TL_NONE ? e.sum.count : 0;
    counters[IO_LUMPED] += call->lumped;
    counters[IO_MIXED] += call->errors && call->errors < call->lumped;
    return (!(ledger->question->views & IO_VIEW_TIMELINE) ||
            io_bins_add(&ledger->bins, io_kind_of(call->action), call->ts, extent_of(call), &e.sum, error)) &&
           (!ledger->calls || call->lumped || call->dur == TL_NONE ||
            tl_sorter_put(ledger->calls, (tl_sort_key){tl_sort_word(call->ts)}, call, sizeof *call, error));
}

static bool compute_in(void *self, uint64_t window) {
    const entry *e = self;
    return add_interval(e->ledger, &(io_key){{window, e->call->host, IO_COMPUTE, e->call->pid}}, e->call,
                        e->error);
}

bool io_ledger_add_compute(io_ledger *ledger, const io_call *span, tl_error *error) {
    const tl_run *run = ledger->question->run;
    ledger->counters[IO_LUMPED_COMPUTE] += span->lumped;
    return add_interval(ledger, &(io_key){{0, span->host, IO_HIDER, span->pid}}, span, error) &&
           (span->ts < run->first_ns || span->ts > run->last_ns ||
            tl_visit_windows(run, span->ts, span->ts, compute_in, &(entry){ledger, span, .error = error}));
}

bool io_ledger_merge(io_ledger *into, io_ledger *from, tl_error *error) {
    for (size_t i = 0; i < IO_COUNTERS; i++)
        into->counters[i] += from->counters[i];
    for (size_t i = 0; i < IO_TALLIES; i++)
        if (!io_tally_roll(&into->tallies[i], &from->tallies[i], NULL, NULL))
            return tl_out_of_memory(error);
    for (size_t i = 0; i < from->durations.count; i++) {
        tl_summary *summary = tl_map_put(&into->durations, tl_map_key(&from->durations, i));
        if (!summary || !tl_summary_merge(summary, tl_map_value(&from->durations, i)))
            return tl_out_of_memory(error);
    }
    return io_bins_merge(&into->bins, &from->bins, error) &&
           tl_intervals_join(into->intervals, from->intervals, error) &&
           (!into->calls || tl_sorter_join(into->calls, from->calls, error));
}
