/* The fold's records, for another process. */
#include "analyses/gpu/report.h"
#include "query/parcel.h"

enum { COUNTS, HOST_SPAN, WORK, TAGS };

static void carry_host_span(tl_parcel *p, gpu_host_span *span) {
    tl_carry_members(p, span, source, position);
    tl_carry_text(p, &span->name);
    tl_carry_choice(p, &span->role, GPU_IGNORED);
    if (span->role == GPU_LAUNCH)
        tl_carry_words(p, &span->correlation, 1);
}

/* No work has met its launch yet, though Proton's knows its operator. */
static void carry_work(tl_parcel *p, gpu_work *work) {
    uint32_t role = (uint32_t)work->role;
    tl_carry_choice(p, &role, GPU_KINDS);
    work->role = role;
    work->launch.ts = work->launch.dur = TL_NONE;
    tl_carry_text(p, &work->launch.operator_name);
    tl_carry_members(p, work, ts, dur);
    tl_carry_track(p, &work->device);
    tl_carry_track(p, &work->stream);
    tl_carry_members(p, work, correlation, position);
    tl_carry_text(p, &work->name);
}

static bool save_next(tl_parcel *p, gpu_records *records, bool *has_more, tl_error *error) {
    const void *record;
    tl_sort_key key;
    if (!tl_sorter_next(records->host_spans, &record, &key, error))
        return false;
    uint32_t tag = record ? HOST_SPAN : WORK;
    if (!record && !tl_sorter_next(records->by_correlation, &record, &key, error))
        return false;
    *has_more = record;
    tl_carry_choice(p, &(uint32_t){record ? tag : COUNTS}, TAGS);
    if (!record) {
        tl_carry_members(p, records, seen, unmeasured);
        return true;
    }
    tl_carry_members(p, &key, major, minor);
    if (tag == HOST_SPAN) {
        gpu_host_span span;
        memcpy(&span, record, gpu_host_span_size(record));
        carry_host_span(p, &span);
    } else {
        gpu_work work = *(const gpu_work *)record;
        carry_work(p, &work);
    }
    return true;
}

bool gpu_save(tl_pool *pool, gpu_records *records, tl_buffer *out, bool *has_more, tl_error *error) {
    tl_parcel p = {pool, out};
    bool ok;
    do
        ok = save_next(&p, records, has_more, error);
    while (ok && *has_more && tl_parcel_goes_on(&p));
    return tl_parcel_close(&p, ok, error);
}

static bool load_next(tl_parcel *p, gpu_records *records, tl_error *error) {
    uint32_t tag;
    tl_carry_choice(p, &tag, TAGS);
    if (tag == COUNTS) {
        gpu_records other = {0};
        tl_carry_members(p, &other, seen, unmeasured);
        gpu_add_counts(records, &other);
        return true;
    }
    tl_sort_key key;
    tl_carry_members(p, &key, major, minor);
    if (tag == HOST_SPAN) {
        gpu_host_span span = {0};
        carry_host_span(p, &span);
        return tl_sorter_put(records->host_spans, key, &span, gpu_host_span_size(&span), error);
    }
    gpu_work work = {0};
    carry_work(p, &work);
    return tl_sorter_put(records->by_correlation, key, &work, sizeof work, error);
}

bool gpu_load(tl_pool *pool, gpu_records *records, tl_wire *piece, tl_error *error) {
    tl_parcel p = {pool, .in = piece};
    bool ok = true;
    while (ok && tl_parcel_goes_on(&p))
        ok = load_next(&p, records, error);
    return tl_parcel_close(&p, ok, error);
}
