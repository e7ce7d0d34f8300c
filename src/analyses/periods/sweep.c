#include "analyses/periods/report.h"
#include "analyses/views.h"
#include "base/number.h"

#include <stdlib.h>

bool period_descends(const period_report *report, size_t definition, size_t ancestor) {
    size_t parent = period_definition_at(report, definition)->parent;
    return parent && (parent == ancestor + 1 || period_descends(report, parent - 1, ancestor));
}

static void add_label(tl_buffer *out, const char *key, tl_value value) {
    tl_buffer_printf(out, "%s%s = ", out->length ? ", " : "", key);
    tl_add_exact(out, tl_value_plainest(value));
}

/* By the captures of the instance and of its ancestors. */
static bool find_group(period_report *report, period_frame *top) {
    tl_value values[PERIOD_MOST_GROUP_KEYS] = {0};
    report->scratch.length = 0;
    for (size_t i = 0; i < report->key_count; i++) {
        const period_frame *owner =
            &report->stack[period_definition_at(report, report->keys[i].definition)->depth];
        if (owner > top || period_in(owner)->definition != report->keys[i].definition)
            continue;
        values[i] = period_captures(period_in(owner))[report->keys[i].capture];
        add_label(&report->scratch, report->keys[i].label, values[i]);
    }
    top->group =
        report->scratch.length ? tl_pool_intern(report->run->pool, tl_buffer_slice(&report->scratch)) : 0;
    tl_value *kept = top->group ? tl_map_put(&report->groups, &(uint64_t){top->group}) : values;
    if (kept)
        memmove(kept, values, sizeof values);
    return kept && !report->scratch.failed;
}

/* A histogram takes whole numbers, so a share goes there in billionths. */
static bool add_figure(period_report *report, const uint64_t *key, period_measure measure, tl_value value,
                       tl_error *error) {
    period_figures *figures = tl_map_put(&report->figures, key);
    if (!figures || !tl_summary_add_value(&figures->measures[measure], value))
        return tl_out_of_memory(error);
    long double sample = tl_value_real(value) * (measure == PERIOD_SHARE_INSIDE ? 1e7L : 1);
    tl_series series = {0, measure, key[0], tl_map_index(&report->figures, figures)};
    return !(report->views & TL_VIEW_FREQ) ||
           tl_distributions_add(&report->distributions, series, (int64_t)TL_MIN(sample + 0.5L, 0x1p62L),
                                error);
}

static bool count_descendants(period_report *report, const period_frame *frame, size_t child,
                              tl_error *error) {
    const period_instance *instance = period_in(frame);
    const tl_sums *sums = &frame->shares[child].sums;
    int64_t dur = instance->end_ns - instance->begin_ns;
    for (period_over over = sums->count ? PERIOD_OVER_ACTIVE : PERIOD_OVER_ALL; over <= PERIOD_OVER_ALL;
         over++) {
        uint64_t key[] = {over, child, instance->definition, frame->group};
        if (!add_figure(report, key, PERIOD_TIME_INSIDE, tl_wide(sums->sum), error) ||
            !add_figure(report, key, PERIOD_COUNT_INSIDE, tl_uint(sums->count), error) ||
            (dur && !add_figure(report, key, PERIOD_SHARE_INSIDE,
                                tl_real(100 * (double)sums->sum / (double)dur), error)))
            return false;
    }
    return report->aggregate != instance->definition + 1 || period_list_children(report, child, error);
}

bool period_leave(period_report *report, size_t depth, tl_error *error) {
    for (; report->depth > depth; report->depth--) {
        const period_frame *frame = &report->stack[report->depth - 1];
        size_t own = period_in(frame)->definition;
        bool has_children = frame->counts && period_definition_at(report, own)->has_children;
        for (size_t child = own + 1; has_children && child < report->language.definitions.count; child++)
            if (report->is_selected[child] && period_descends(report, child, own) &&
                !count_descendants(report, frame, child, error))
                return false;
    }
    return true;
}

static bool enter(period_report *report, const period_instance *instance) {
    period_frame *frame = &report->stack[report->depth++];
    size_t definitions = report->language.definitions.count;
    frame->record.length = 0;
    tl_buffer_add(&frame->record, (tl_slice){(const char *)instance,
                                             period_instance_size(instance->depth, instance->capture_count)});
    frame->counts = instance->is_complete && instance->end_ns - instance->begin_ns >= report->shortest &&
                    instance->end_ns - instance->begin_ns <= report->longest;
    if (!frame->shares)
        frame->shares = malloc(definitions * sizeof *frame->shares);
    if (!frame->shares || frame->record.failed)
        return false;
    if (period_definition_at(report, instance->definition)->has_children)
        memset(frame->shares, 0, definitions * sizeof *frame->shares);
    return find_group(report, frame);
}

bool period_take(period_report *report, const period_instance *instance, tl_error *error) {
    if (!period_leave(report, instance->depth, error))
        return false;
    if (!enter(report, instance))
        return tl_out_of_memory(error);
    const period_frame *frame = &report->stack[instance->depth];
    if (!frame->counts || !report->is_selected[instance->definition])
        return true;
    int64_t dur = instance->end_ns - instance->begin_ns;
    for (size_t level = 0; level < instance->depth; level++) {
        period_share *share = &report->stack[level].shares[instance->definition];
        share->shortest = share->sums.count ? TL_MIN(share->shortest, dur) : dur;
        share->longest = TL_MAX(share->longest, dur);
        tl_sums_add(&share->sums, dur);
    }
    return add_figure(report, (uint64_t[]){PERIOD_OWN, instance->definition, 0, frame->group},
                      PERIOD_DURATION, tl_int(dur), error) &&
           period_list(report, error);
}
