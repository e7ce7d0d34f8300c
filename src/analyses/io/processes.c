/* The tables by thread, by process, and of the whole job. */
#include "analyses/io/cells.h"
#include "query/outcome.h"

/* Into an empty tally, which the caller frees. */
static bool roll_threads(const io_report *report, io_tally *into, bool (*reduce)(const void *, io_key *)) {
    return io_tally_roll(into, &report->ledger->tallies[IO_THREADS], reduce, NULL);
}

/* By as many words of their keys as `counts` has. */
static bool count_threads(const io_report *report, tl_map *counts) {
    const io_tally *all = &report->ledger->tallies[IO_THREADS];
    tl_map seen = tl_map_make(IO_BY_TID, 0);
    bool ok = true;
    for (size_t i = 0; ok && i < all->sums.count; i++) {
        io_key key = io_tally_key(all, i);
        if (!io_to_thread(NULL, &key))
            continue;
        size_t before = seen.count;
        key.kind = 0;
        ok = tl_map_put(&seen, key.words) && (seen.count == before || io_count_one(counts, key));
    }
    tl_map_free(&seen);
    return ok;
}

static bool fill_threads(const io_report *report, tl_sheet *sheet) {
    const tl_pool *pool = sheet->run->pool;
    io_tally threads = io_tally_make(IO_BY_TID);
    bool ok = roll_threads(report, &threads, io_to_thread);
    io_group thread;
    for (size_t next = 0; ok && io_next_group(&threads, &next, &thread);) {
        tl_value *cells = tl_sheet_row(sheet, thread.key.window);
        cells[0] = tl_track_value(pool, thread.key.tid);
        cells[2] = tl_track_value(pool, thread.key.number);
        cells[3] = tl_pooled(pool, thread.key.name);
        io_fill_transfers(&thread, cells + 4);
    }
    tl_map_free(&threads.sums);
    return ok;
}

/* DFTracer's threads have no names. The column is there since a kernel's have. */
static const tl_column thread_columns[] = {{"tid"},
                                           {"name", TL_ROLE_LABEL, TL_SHOW_NEVER},
                                           {"pid"},
                                           {"host", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
                                           IO_USUAL_TRANSFER_COLUMNS};
const io_table io_threads_table = {
    TL_VIEW_USAGE, {TL_SCHEMA("io_threads", "I/O by thread", thread_columns), "total_bytes"}, fill_threads};

/* A rank is written after MPI_Init's own I/O, so asking for it as a column would cost a second pass. */
static bool collect_ranks(const tl_run *run, tl_map *ranks) {
    tl_source_walk walk = {0};
    for (const tl_source *source; (source = tl_next_source(run, &walk));) {
        const tl_map *own = &source->facts.process_ranks;
        for (size_t i = 0; i < own->count; i++) {
            size_t before = ranks->count;
            int64_t *rank = tl_map_put(ranks, tl_map_key(own, i));
            if (!rank)
                return false;
            int64_t stated = *(int64_t *)tl_map_value(own, i);
            *rank = ranks->count > before || *rank == stated ? stated : TL_NONE;
        }
    }
    return true;
}

static tl_value rank_of(const tl_map *ranks, io_key process) {
    const int64_t *rank = tl_map_find(ranks, (uint64_t[]){(uint64_t)process.number, process.name});
    rank = rank ? rank : tl_map_find(ranks, (uint64_t[]){(uint64_t)process.number, 0});
    return rank ? tl_int_or_null(*rank) : tl_null();
}

static bool fill_processes(const io_report *report, tl_sheet *sheet) {
    tl_map ranks = tl_map_make(2, sizeof(int64_t));
    tl_map threads = tl_map_make(IO_BY_NUMBER, sizeof(uint64_t));
    io_tally processes = io_tally_make(IO_BY_NUMBER);
    bool ok = count_threads(report, &threads) && roll_threads(report, &processes, io_to_process) &&
              collect_ranks(sheet->run, &ranks);
    io_group process;
    for (size_t next = 0; ok && io_next_group(&processes, &next, &process);) {
        io_key key = process.key;
        tl_value *cells = tl_sheet_row(sheet, key.window);
        *cells++ = tl_pooled(sheet->run->pool, key.name);
        *cells++ = tl_track_value(sheet->run->pool, key.number);
        *cells++ = rank_of(&ranks, key);
        *cells++ = io_count_at(&threads, key);
        cells = io_fill_transfers(&process, cells);
        key.kind = IO_OF_PROCESS | IO_COMPUTE;
        *cells++ = io_compute_time(report, key);
        key.kind = IO_OF_PROCESS | IO_ANY_CALL;
        io_fill_overlap(report, key, &process.calls, cells);
    }
    tl_map_free(&processes.sums);
    tl_map_free(&threads);
    tl_map_free(&ranks);
    return ok;
}

static const tl_column process_columns[] = {{"host", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
                                            {"pid"},
                                            {"rank", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
                                            {"threads", TL_ROLE_AMOUNT, TL_SHOW_NEVER},
                                            IO_TRANSFER_COLUMNS(TL_SHOW_BAR, TL_SHOW_NEVER),
                                            {"compute_ns", TL_ROLE_NS, TL_SHOW_IF_KNOWN | TL_SHOW_IF_ROOM},
                                            IO_OVERLAP_COLUMNS};
const io_table io_processes_table = {
    IO_VIEW_PROCESSES,
    {TL_SCHEMA("io_processes", "I/O by process", process_columns), "total_bytes"},
    fill_processes};

enum { HOSTS, PROCESSES, THREADS, FILES, COUNTED };

/* By window. A null host or file is none. */
static bool count_groups(tl_map *counts, const io_tally *tally, bool needs_name) {
    bool ok = true;
    io_key key;
    for (size_t next = 0; ok && io_next_key(tally, &next, &key);)
        ok = (needs_name && !key.name) || io_count_one(counts, key);
    return ok;
}

static bool to_job(const void *context, io_key *key) {
    (void)context;
    key->name = 0;
    return true;
}

static void add_summary(const io_report *report, const io_group *job, const tl_map *counts, tl_value *cells) {
    uint64_t window = job->key.window;
    io_sum all = job->calls;
    io_sum_add(&all, &job->kinds[IO_NO_CALL]);
    *cells++ = tl_uint(io_sum_span(&all));
    for (size_t what = 0; what < COUNTED; what++)
        *cells++ = io_count_at(&counts[what], job->key);
    *cells++ = tl_uint(job->calls.count);
    *cells++ = tl_uint(job->calls.errors);
    cells = io_fill_transfers(job, cells);
    *cells++ = io_bytes_per(&job->transfers, job->transfers.count, 1);
    const io_meter *moving = tl_map_find(&report->meters, (io_key){{window, 0, IO_TRANSFER}}.words);
    *cells++ = io_bytes_per(&job->transfers, moving && !job->transfers.lumped ? moving->busy_ns : 0, 1e9);
    *cells++ = io_compute_time(report, (io_key){{window, 0, IO_COMPUTE}});
    io_fill_overlap(report, (io_key){{window, 0, IO_ANY_CALL}}, &job->calls, cells);
}

static bool fill_summary(const io_report *report, tl_sheet *sheet) {
    io_tally hosts = io_tally_make(IO_BY_NAME);
    io_tally jobs = io_tally_make(IO_BY_NAME);
    io_tally processes = io_tally_make(IO_BY_NUMBER);
    tl_map counts[COUNTED];
    for (size_t what = 0; what < COUNTED; what++)
        counts[what] = tl_map_make(IO_BY_WINDOW, sizeof(uint64_t));
    bool ok = count_threads(report, &counts[THREADS]) && roll_threads(report, &processes, io_to_process) &&
              io_tally_roll(&hosts, &processes, NULL, NULL) && io_tally_roll(&jobs, &hosts, to_job, NULL) &&
              count_groups(&counts[HOSTS], &hosts, true) &&
              count_groups(&counts[PROCESSES], &processes, false) &&
              count_groups(&counts[FILES], &report->ledger->tallies[IO_FILES], true);
    io_group job;
    for (size_t next = 0; ok && io_next_group(&jobs, &next, &job);)
        add_summary(report, &job, counts, tl_sheet_row(sheet, job.key.window));
    tl_map_free(&processes.sums);
    tl_map_free(&hosts.sums);
    tl_map_free(&jobs.sums);
    for (size_t what = 0; what < COUNTED; what++)
        tl_map_free(&counts[what]);
    return ok;
}

static const tl_column summary_columns[] = {{"span_ns", TL_ROLE_NS},
                                            {"hosts", TL_ROLE_AMOUNT},
                                            {"processes", TL_ROLE_AMOUNT},
                                            {"threads", TL_ROLE_AMOUNT},
                                            {"files", TL_ROLE_AMOUNT},
                                            {"count", TL_ROLE_AMOUNT},
                                            {"errors", TL_ROLE_AMOUNT},
                                            IO_TRANSFER_COLUMNS(TL_SHOW_NEVER, 0),
                                            {"mean_bytes", TL_ROLE_BYTES},
                                            {"wall_bandwidth", TL_ROLE_RATE},
                                            {"compute_ns", TL_ROLE_NS, TL_SHOW_IF_KNOWN},
                                            IO_OVERLAP_COLUMNS};
const io_table io_summary_table = {
    IO_VIEW_SUMMARY,
    {TL_SCHEMA("io_summary", "I/O", summary_columns), .layout = TL_LAYOUT_CARD},
    fill_summary};
