#include "formats/hatchet/metrics.h"

#include "base/number.h"
#include "model/profile.h"

#include <strings.h>

static const char *const known_names[HATCHET_KNOWN_METRICS] = {
    "time_ns", "count", "cpu_time_ns", "cpu_count", "device_id", "device_type",
    "bytes",   "flops", "flops8",      "flops16",   "flops32",   "flops64"};

/* Older files' names; and those that a region's own arguments have. */
static const char *const other_names[][2] = {{"DeviceId", "device_id"},
                                             {"DeviceType", "device_type"},
                                             {"span_id", "span_id_"},
                                             {"parent_span_id", "parent_span_id_"},
                                             {TL_OWN_METRICS, TL_OWN_METRICS "_"},
                                             {TL_SYMBOL, TL_SYMBOL "_"},
                                             {TL_TIMED_BY_HOST, TL_TIMED_BY_HOST "_"}};

typedef struct {
    size_t place;
    uint64_t factor; /* ns in a time's unit; else 0 */
    bool is_set;
} meaning;

static tl_slice pooled(const tl_rows *rows, tl_slice text) {
    return tl_pool_text(rows->batch.pool, tl_pool_intern(rows->strings->pool, text));
}

/* `name` lies in the scratch buffer, which is spoilt. */
static size_t place_of(hatchet_metrics *metrics, tl_buffer *name) {
    size_t place = 0;
    while (place < metrics->count && !tl_slice_equal(metrics->list[place].name, tl_buffer_slice(name)) &&
           (place >= HATCHET_KNOWN_METRICS || strcasecmp(tl_buffer_string(name), known_names[place]) != 0))
        place++;
    if (place == metrics->count && place < HATCHET_MOST_METRICS) {
        hatchet_metric *metric = &metrics->list[metrics->count++];
        metric->name = pooled(metrics->rows, tl_slice_of(tl_buffer_string(name)));
        tl_buffer_add_string(name, "_sum");
        metric->sum_key = pooled(metrics->rows, tl_slice_of(tl_buffer_string(name)));
    }
    return place;
}

void hatchet_metrics_start(hatchet_metrics *metrics, tl_rows *rows) {
    *metrics = (hatchet_metrics){rows, .by_key = tl_map_make(1, sizeof(meaning))};
    for (size_t i = 0; i < HATCHET_KNOWN_METRICS; i++) {
        rows->scratch.length = 0;
        tl_buffer_add_string(&rows->scratch, known_names[i]);
        place_of(metrics, &rows->scratch);
    }
    metrics->list[HATCHET_TIME].is_inclusive = metrics->list[HATCHET_COUNT].is_inclusive = true;
}

void hatchet_metrics_free(hatchet_metrics *metrics) {
    tl_map_free(&metrics->by_key);
}

/* "NAME (UNIT)". Hatchet's own tools write a bare time, in seconds. */
static meaning understand(hatchet_metrics *metrics, tl_slice key) {
    const char *open =
        key.length && key.data[key.length - 1] == ')' ? memrchr(key.data, '(', key.length) : NULL;
    tl_measure measure = TL_MEASURE_NONE;
    uint64_t factor = open ? tl_unit_factor(tl_slice_between(open + 1, tl_slice_end(key) - 1), &measure) : 0;
    if (measure == TL_MEASURE_TIME && factor) {
        key = tl_slice_between(key.data, open);
        while (key.length && key.data[key.length - 1] == ' ')
            key.length--;
    } else {
        factor = tl_slice_is(key, "time") ? 1000000000 : 0;
    }
    for (size_t i = 0; i < TL_COUNT(other_names); i++)
        key = tl_slice_is(key, other_names[i][0]) ? tl_slice_of(other_names[i][1]) : key;
    tl_buffer *name = &metrics->rows->scratch;
    name->length = 0;
    tl_buffer_add(name, key);
    tl_buffer_repeat(name, "_ns", factor > 0);
    return (meaning){place_of(metrics, name), factor, true};
}

static tl_value value_of(tl_rows *rows, tl_json_token token, const meaning *m) {
    int64_t ns;
    if (token.type == TL_JSON_NUMBER && m->factor)
        return tl_parse_scaled(token.text, m->factor, &ns)
                   ? tl_int(ns)
                   : tl_real((double)tl_value_real(tl_parse_number(token.text)) * (double)m->factor);
    bool is_id = m->place == HATCHET_DEVICE_ID || m->place == HATCHET_DEVICE_TYPE;
    token.type = is_id && token.type == TL_JSON_NUMBER ? TL_JSON_STRING : token.type;
    tl_value value = tl_json_value(&rows->json, token, &rows->batch.text);
    if (token.type == TL_JSON_WORD && value.type == TL_TEXT)
        return tl_null(); /* NaN */
    if (tl_value_has_text(value))
        value.text = tl_pool_text(rows->batch.pool, tl_intern(rows->strings, tl_value_text(value))).data;
    return tl_pool_failed(rows->batch.pool) ? tl_null() : value;
}

bool hatchet_next_metric(hatchet_metrics *metrics, tl_json_items *items, size_t *place, tl_value *value) {
    tl_rows *rows = metrics->rows;
    while (tl_json_next(items)) {
        uint64_t key = tl_intern(rows->strings, tl_json_text(&rows->json, items->key));
        meaning *m = tl_map_put(&metrics->by_key, &key);
        rows->failed |= !m;
        if (!m)
            break;
        if (!m->is_set)
            *m = understand(metrics, tl_pool_text(rows->batch.pool, (tl_string_id)key));
        metrics->dropped += m->place == HATCHET_MOST_METRICS;
        *place = m->place;
        *value = m->place < HATCHET_MOST_METRICS ? value_of(rows, items->value, m) : tl_null();
        if (value->type)
            return true;
    }
    return false;
}
