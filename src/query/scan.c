#include "query/scan.h"

#include "base/call.h"
#include "base/runtime.h"
#include "base/shortage.h"
#include "base/system.h"
#include "base/turns.h"
#include "input/archive.h"
#include "model/shift.h"

#include <errno.h>
#include <stdlib.h>

enum { PROGRESS_INTERVAL_NS = 50000000, SMALL_MEMBER = 1 << 20 };

/* The index comes after the formats. */
enum { INDEX = TL_FORMAT_COUNT, READERS };

static const tl_format *format_at(size_t row) {
    return row == INDEX ? &tl_index_format : tl_formats[row];
}

/* An open source. Its owner closes it, after the helpers have left. */
typedef struct task {
    size_t format;
    void *reader;
    _Atomic uint64_t tickets;
    tl_turns taking, stitching;
    atomic_bool exhausted;
    size_t helpers; /* under the scan's lock, as are the rest */
    bool is_offered;
    struct task *next;
} task;

typedef struct {
    const tl_scan *request;

    atomic_bool failed;
    tl_error error;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t next_source;
    size_t owners; /* workers that may still bring new work */
    task *offered;
    TL_ARRAY(tl_stream *) loaded; /* small members of archives, for any worker */
} scan;

typedef struct {
    scan *scan;
    size_t index;
    tl_task helper;
    void *decoders[READERS];
    int64_t next_report_ns;
    tl_error error;
} worker;

/* Returns `ok`. The first failure ends the scan. */
static bool check(worker *w, bool ok) {
    if (!ok && !atomic_exchange(&w->scan->failed, true))
        w->scan->error = w->error;
    return ok;
}

/* Worker 0 is the caller's thread. */
static void report_progress(worker *w) {
    const tl_scan *request = w->scan->request;
    if (w->index || !request->progress || tl_monotonic_ns() < w->next_report_ns)
        return;
    w->next_report_ns = tl_monotonic_ns() + PROGRESS_INTERVAL_NS;
    uint64_t total = request->sources->total_bytes;
    uint64_t done = *request->plan.bytes_read;
    check(w, request->progress(request->progress_context, total ? TL_MIN(done, total) : done, total) ||
                 tl_fail(&w->error, TL_ERROR_CANCELLED, "cancelled"));
}

static void offer(scan *s, task *t) {
    pthread_mutex_lock(&s->lock);
    t->is_offered = true;
    t->next = s->offered;
    s->offered = t;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
}

static void withdraw(scan *s, task *t) {
    pthread_mutex_lock(&s->lock);
    task **link = &s->offered;
    while (*link != t)
        link = &(*link)->next;
    *link = t->next;
    while (t->helpers)
        pthread_cond_wait(&s->changed, &s->lock);
    pthread_mutex_unlock(&s->lock);
}

static bool take_shifted(void *self, tl_batch *batch, tl_error *error) {
    const worker *w = self;
    const tl_sink *sink = &w->scan->request->sinks[w->index];
    return tl_shift_batch(batch, error) && sink->take(sink->context, batch, error);
}

static bool take_nothing(void *self, tl_batch *batch, tl_error *error) {
    (void)self, (void)batch, (void)error;
    return true;
}

/* Readers that choose by time apply a shift themselves. */
static tl_sink sink_for(worker *w, size_t format) {
    const tl_scan *request = w->scan->request;
    return request->plan.is_survey                          ? (tl_sink){take_nothing}
           : format == INDEX || tl_formats[format]->streams ? request->sinks[w->index]
                                                            : (tl_sink){take_shifted, w};
}

/* Every ticket passes both turns, after a failure too, so that nobody waits for ever. */
static void read_chunk(worker *w, task *t, void *decoder) {
    const tl_format *format = format_at(t->format);
    scan *s = w->scan;
    uint64_t ticket = t->tickets++;
    bool last = true;
    tl_turns_wait(&t->taking, ticket);
    bool ok = !t->exhausted && !s->failed && check(w, format->take(t->reader, decoder, &last, &w->error));
    t->exhausted = !ok || last;
    tl_turns_pass(&t->taking);
    if (!ticket && ok && !last)
        offer(s, t);

    if (format->stitch) {
        ok = ok && check(w, format->decode(t->reader, decoder, &w->error));
        tl_turns_wait(&t->stitching, ticket);
        ok = ok && !s->failed && check(w, format->stitch(t->reader, decoder, &w->error));
        tl_turns_pass(&t->stitching);
    }
    tl_sink sink = sink_for(w, t->format);
    if (ok)
        check(w, format->deliver(t->reader, decoder, &sink, &w->error));
}

static void read_chunks(worker *w, task *t) {
    void **decoder = &w->decoders[t->format];
    if (!*decoder)
        *decoder = format_at(t->format)->new_decoder(&w->scan->request->plan);
    check(w, *decoder || tl_out_of_memory(&w->error));
    while (!t->exhausted && !w->scan->failed) {
        read_chunk(w, t, *decoder);
        report_progress(w);
    }
}

static void read_task(worker *w, size_t format, void *reader) {
    task t = {.format = format, .reader = reader};
    tl_turns_init(&t.taking);
    tl_turns_init(&t.stitching);
    read_chunks(w, &t);
    if (t.is_offered)
        withdraw(w->scan, &t);
    format_at(format)->close(reader);
    tl_turns_destroy(&t.taking);
    tl_turns_destroy(&t.stitching);
}

/* No reader and no error means that there is nothing to read. */
static void read_opened(worker *w, size_t format, void *reader) {
    if (reader)
        read_task(w, format, reader);
    else
        check(w, w->error.status == TL_OK);
}

static void read_trace(worker *w, tl_stream *stream) {
    tl_source *source = stream->source;
    tl_slice head = tl_stream_peek(stream, 1);
    source->reading.is_empty = !head.length;
    source->reading.content = tl_describe_content((tl_slice){head.data, TL_MIN(head.length, 256)});
    if (!head.length)
        return;
    size_t format;
    void *reader = tl_open_any(&w->scan->request->plan, stream, &format, &w->error);
    read_opened(w, format, reader);
}

static void read_folder(worker *w, tl_source *source) {
    size_t format = source->folder_format - 1;
    w->error.status = TL_OK;
    read_opened(w, format, tl_formats[format]->folders->open(&w->scan->request->plan, source, &w->error));
}

/* What keeps a file from opening is told by the process that then reads it whole. */
static void read_section(worker *w, tl_sections *sections) {
    const tl_read_plan *plan = &w->scan->request->plan;
    tl_stream *stream = sections->packing ? tl_open_between(sections->source, sections->packing,
                                                            sections->begin, sections->end, plan->bytes_read)
                                          : NULL;
    sections->has_failed = sections->packing && !stream;
    w->error.status = TL_OK;
    if (!sections->has_failed)
        read_opened(w, sections->format,
                    tl_formats[sections->format]->sections->open(plan, sections, stream, &w->error));
    tl_stream_close(stream);
}

static void join_sections(worker *w, tl_sections *sections) {
    tl_sink sink =
        sections->own + 1 == sections->count ? sink_for(w, sections->format) : (tl_sink){take_nothing};
    w->error.status = TL_OK;
    check(w,
          tl_formats[sections->format]->sections->join(&w->scan->request->plan, sections, &sink, &w->error));
}

static bool hand_over(scan *s, tl_stream *member) {
    pthread_mutex_lock(&s->lock);
    bool taken = s->loaded.count < 2 * (s->request->jobs - 1) && tl_array_push(&s->loaded, member);
    if (taken)
        pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    return taken;
}

static void read_stream(worker *w, tl_stream *stream, bool is_member);

static void read_archive(worker *w, tl_stream *stream) {
    stream->source->reading.is_archive = true;
    tl_archive *archive = tl_archive_open(stream);
    if (!check(w, archive || tl_out_of_memory(&w->error)))
        return;
    for (tl_stream *member; !w->scan->failed && (member = tl_archive_next(archive));) {
        if (!tl_stream_load(member, SMALL_MEMBER) || !hand_over(w->scan, member))
            read_stream(w, member, true);
        report_progress(w);
    }
    tl_archive_close(archive);
}

/* Takes over the stream. */
static void read_stream(worker *w, tl_stream *stream, bool is_member) {
    stream = tl_stream_unwrap(stream);
    if (!check(w, stream || tl_out_of_memory(&w->error)))
        return;
    const tl_file_reader *files = w->scan->request->files;
    if (!tl_is_archive(stream)) {
        if (files)
            check(w, files->read(files->context, stream, &w->error));
        else
            read_trace(w, stream);
    } else if (is_member) {
        stream->source->reading.content = "an archive inside an archive, which must be unpacked first";
    } else {
        read_archive(w, stream);
        return;
    }
    tl_stream_close(stream);
}

static void read_index(worker *w, tl_source *source) {
    const tl_scan *request = w->scan->request;
    size_t size = request->division.owners ? request->division.size : 1;
    tl_block_share share = {(request->division.member + (source->order >> 32)) % size, size};
    void *reader = tl_index_replay(request->index, &request->plan, source, share, &w->error);
    if (check(w, reader))
        read_task(w, INDEX, reader);
}

static void read_source(worker *w, tl_source *source) {
    const tl_scan *request = w->scan->request;
    tl_sections *sections =
        request->division.sections ? request->division.sections[source->order >> 32] : NULL;
    if (sections) {
        if (request->step == TL_SCAN_SECTIONS && sections->own < sections->count)
            read_section(w, sections);
        else if (request->step == TL_SCAN_JOINS && !sections->has_failed)
            join_sections(w, sections);
        return;
    }
    if (tl_index_serves(request->index, source, &request->plan)) {
        read_index(w, source);
        return;
    }
    uint32_t owner = request->division.owners ? request->division.owners[source->order >> 32] : TL_EVERYONE;
    if (source->refusal || (owner != TL_EVERYONE && owner != request->division.member))
        return;
    if (source->folder_format) {
        if (!w->scan->request->files)
            read_folder(w, source);
        return;
    }
    tl_stream *stream = tl_file_open(source, w->scan->request->plan.bytes_read);
    if (stream)
        read_stream(w, stream, false);
    else if (errno == ENOMEM)
        check(w, tl_out_of_memory(&w->error));
    else if (errno == EMFILE || errno == ENFILE)
        check(w, tl_fail(&w->error, TL_ERROR_SYSTEM, "%s: %s (see ulimit -n, or give fewer --jobs)",
                         source->path, strerror(errno)));
    else
        tl_source_notice(source, TL_NOTICE_UNREADABLE, TL_NO_OFFSET, 1, "%s", strerror(errno));
}

static task *least_helped(const scan *s) {
    task *best = NULL;
    for (task *t = s->offered; t; t = t->next)
        if (!t->exhausted && (!best || t->helpers < best->helpers))
            best = t;
    return best;
}

static void *work(void *self) {
    worker *w = self;
    scan *s = w->scan;
    const tl_sources *sources = s->request->sources;
    unsigned shortages = tl_shortage_count();
    pthread_mutex_lock(&s->lock);
    while (!s->failed && (s->owners || s->loaded.count || s->next_source < sources->list.count)) {
        tl_stream *member = s->loaded.count ? s->loaded.items[--s->loaded.count] : NULL;
        tl_source *source =
            !member && s->next_source < sources->list.count ? sources->list.items[s->next_source++] : NULL;
        task *other = member || source ? NULL : least_helped(s);
        size_t *count = other ? &other->helpers : member || source ? &s->owners : NULL;
        if (count)
            ++*count;
        else
            tl_wait_briefly(&s->changed, &s->lock);
        pthread_mutex_unlock(&s->lock);
        if (member)
            read_stream(w, member, true);
        else if (source)
            read_source(w, source);
        else if (other)
            read_chunks(w, other);
        report_progress(w);
        pthread_mutex_lock(&s->lock);
        if (count && !--*count)
            pthread_cond_broadcast(&s->changed);
    }
    pthread_mutex_unlock(&s->lock);
    check(w, tl_no_shortage_since(shortages, &w->error));
    for (size_t i = 0; i < READERS; i++)
        if (w->decoders[i])
            format_at(i)->free_decoder(w->decoders[i]);
    return NULL;
}

bool tl_scan_run(const tl_scan *request, tl_error *error) {
    worker *workers = calloc(request->jobs, sizeof *workers);
    if (!workers)
        return tl_out_of_memory(error);
    scan s = {.request = request, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    /* Fewer threads than asked for give the same answer. */
    for (size_t i = 0; i < request->jobs; i++) {
        workers[i] = (worker){.scan = &s, .index = i};
        if (i)
            tl_task_offer(&workers[i].helper, work, &workers[i]);
    }
    work(&workers[0]);
    for (size_t i = 1; i < request->jobs; i++)
        tl_task_finish(&workers[i].helper);
    for (size_t i = 0; i < s.loaded.count; i++)
        tl_stream_close(s.loaded.items[i]);
    free(s.loaded.items);
    free(workers);
    if (s.failed)
        *error = s.error;
    /* A cancel makes a pipe seem to end. */
    return !s.failed && tl_may_go_on(error);
}
