/* Sums each profile's work, which comes in time order. Work belongs to the window of its start. */
#include "analyses/gpu/report.h"
#include "query/window.h"

/* HolisticTraceAnalysis's bounds for a launch that stands out. */
enum { SLOW_LAUNCH_NS = 50000, LATE_START_NS = 100000 };

typedef struct {
    gpu_report *report;
    const gpu_work *work;
    const gpu_profile *profile;
    const gpu_step *step; /* NULL outside all */
    tl_error *error;
} visit;

static void *tally_of(const visit *v, size_t tally, uint64_t window, uint64_t first, uint64_t second) {
    uint64_t key[GPU_KEY_WORDS] = {window, (uint64_t)(v->profile - v->report->profiles.items), first, second};
    return tl_map_put(&v->report->tallies[tally], key);
}

static const gpu_step *step_at(const gpu_profile *profile, int64_t ts) {
    const gpu_step *step = profile->steps.items;
    for (size_t count = profile->steps.count; count > 1; count -= count / 2)
        step += step[count / 2].ts <= ts ? count / 2 : 0;
    return step && step->ts <= ts && ts <= step->ts + step->dur ? step : NULL;
}

static bool add_busy(gpu_busy *busy, const gpu_work *work) {
    if (!busy)
        return false;
    busy->count++;
    tl_cover_add(&busy->cover, 1U << work->role, work->ts, work->ts + work->dur);
    return true;
}

static gpu_cause cause_of(const visit *v, int64_t idle_from_ns, uint64_t gap_ns) {
    if (v->work->launch.ts == TL_NONE)
        return GPU_UNKNOWN_WAIT;
    if (v->work->launch.ts > idle_from_ns)
        return GPU_HOST_WAIT;
    return gap_ns < (uint64_t)v->report->kernel_wait_ns ? GPU_KERNEL_WAIT : GPU_OTHER_WAIT;
}

static bool add_to_stream(const visit *v, gpu_stream *stream) {
    if (!stream)
        return false;
    int64_t ts = v->work->ts;
    if (stream->count++ && ts > stream->reach_ns) {
        uint64_t gap_ns = (uint64_t)ts - (uint64_t)stream->reach_ns;
        stream->idle_ns[cause_of(v, stream->reach_ns, gap_ns)] += gap_ns;
    }
    int64_t from_ns = stream->count > 1 ? TL_MAX(stream->reach_ns, ts) : ts;
    stream->reach_ns = TL_MAX(from_ns, ts + v->work->dur);
    stream->busy_ns += (uint64_t)(stream->reach_ns - from_ns);
    return true;
}

static bool add_to_kernel(const visit *v, uint64_t window) {
    const gpu_work *work = v->work;
    uint64_t id = work->role << 32 | work->name;
    gpu_kernel *kernel = tally_of(v, GPU_KERNELS, window, id, 0);
    gpu_operator *pair = tally_of(v, GPU_PAIRS, window, id, work->launch.operator_name);
    if (!kernel || !pair)
        return false;
    kernel->has_bytes |= work->bytes >= 0;
    kernel->bytes += TL_MAX(work->bytes, 0);
    pair->count++;
    pair->ns += work->dur;
    return tl_summary_add(&kernel->durations, work->dur);
}

static bool add_to_launches(const gpu_work *work, gpu_launches *launches) {
    if (!launches)
        return false;
    launches->host_ns += work->is_first ? work->launch.dur : 0;
    launches->device_ns += work->dur;
    launches->brief += work->dur < work->launch.dur;
    launches->slow += work->is_first && work->launch.dur > SLOW_LAUNCH_NS;
    launches->late += gpu_delay(work) > LATE_START_NS;
    return tl_summary_add(&launches->delays, gpu_delay(work));
}

static bool count_in(void *self, uint64_t window) {
    const visit *v = self;
    const gpu_work *work = v->work;
    bool ok =
        add_busy(tally_of(v, GPU_RANKS, window, 0, 0), work) &&
        (!v->step ||
         add_busy(tally_of(v, GPU_STEPS, window, (uint64_t)(v->step - v->profile->steps.items), 0), work)) &&
        add_to_stream(v, tally_of(v, GPU_STREAMS, window, (uint64_t)work->device, (uint64_t)work->stream)) &&
        add_to_kernel(v, window) &&
        (work->launch.ts == TL_NONE ||
         add_to_launches(work, tally_of(v, GPU_LAUNCHES, window, work->launch.name, 0)));
    if (!ok || !v->report->log)
        return ok || tl_out_of_memory(v->error);
    gpu_entry entry = {*work, v->profile, v->step ? v->step->number : TL_NONE};
    tl_value ts = gpu_time(v->profile, work->ts);
    return tl_listing_add(v->report->log, window, ts.type == TL_INT ? ts.i : INT64_MAX, &entry, sizeof entry,
                          v->error);
}

static bool list_step(void *self, uint64_t window) {
    const visit *v = self;
    return tally_of(v, GPU_STEPS, window, (uint64_t)(v->step - v->profile->steps.items), 0);
}

/* A step that launched nothing still has its time on the host. */
static bool list_steps(gpu_report *report, const gpu_profile *profile) {
    const tl_run *run = report->run;
    for (size_t i = 0; !run->filter.root && i < profile->steps.count; i++) {
        visit v = {report, NULL, profile, &profile->steps.items[i]};
        if (v.step->ts >= run->first_ns && v.step->ts <= run->last_ns &&
            !tl_visit_windows(run, v.step->ts, v.step->ts, list_step, &v))
            return false;
    }
    return true;
}

/* Of equal times the lesser name holds, so that timing does not show. */
static void keep_longer(const tl_pool *pool, tl_string_id name, tl_i128 ns, tl_string_id *kept,
                        tl_i128 *kept_ns) {
    if (ns < *kept_ns ||
        (ns == *kept_ns && tl_value_compare(tl_pooled(pool, name), tl_pooled(pool, *kept)) > 0))
        return;
    *kept = name;
    *kept_ns = ns;
}

static bool sum_pairs(gpu_report *report) {
    const tl_map *pairs = &report->tallies[GPU_PAIRS];
    for (size_t i = 0; i < pairs->count; i++) {
        const uint64_t *key = tl_map_key(pairs, i);
        const gpu_operator *pair = tl_map_value(pairs, i);
        visit v = {report, NULL, &report->profiles.items[key[GPU_PROFILE]]};
        gpu_kernel *kernel = tally_of(&v, GPU_KERNELS, key[GPU_WINDOW], key[GPU_FIRST], 0);
        gpu_operator *sum = tally_of(&v, GPU_OPERATORS, key[GPU_WINDOW], key[GPU_SECOND], 0);
        if (!kernel || !sum)
            return false;
        kernel->operators += key[GPU_SECOND] != 0;
        if (key[GPU_SECOND])
            keep_longer(report->run->pool, (tl_string_id)key[GPU_SECOND], pair->ns, &kernel->operator_name,
                        &kernel->operator_ns);
        sum->count += pair->count;
        sum->kernels++;
        sum->ns += pair->ns;
        keep_longer(report->run->pool, (tl_string_id)key[GPU_FIRST], pair->ns, &sum->kernel, &sum->kernel_ns);
    }
    return true;
}

bool gpu_sweep(gpu_report *report, tl_error *error) {
    bool ok;
    const void *record;
    for (tl_sort_key key; (ok = tl_sorter_next(report->by_time, &record, &key, error)) && record;) {
        const gpu_work *work = record;
        const gpu_profile *profile = gpu_profile_of(report, key.major);
        int64_t asked_ns = work->launch.ts == TL_NONE ? work->ts : work->launch.ts;
        visit v = {report, work, profile, step_at(profile, asked_ns), error};
        if (!tl_visit_windows(report->run, work->ts, work->ts, count_in, &v))
            return false;
    }
    if (!ok)
        return false;
    for (size_t i = 0; ok && i < report->profiles.count; i++)
        ok = list_steps(report, &report->profiles.items[i]);
    for (size_t tally = GPU_RANKS; tally <= GPU_STEPS; tally++)
        for (size_t i = 0; i < report->tallies[tally].count; i++)
            tl_cover_finish(&((gpu_busy *)tl_map_value(&report->tallies[tally], i))->cover);
    return (ok && sum_pairs(report)) || tl_out_of_memory(error);
}
