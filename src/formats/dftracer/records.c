#include "formats/dftracer/records.h"

#include "base/number.h"

int64_t tl_dftracer_time_unit(tl_slice args) {
    static const char *const units[] = {"NS", "US", "MS", "SEC"};
    if (!tl_slice_is(tl_json_member(args, "name").text, "time_metric"))
        return 0;
    tl_slice value = tl_json_member(args, "value").text;
    int64_t unit_ns = 1;
    for (size_t i = 0; i < TL_COUNT(units); i++, unit_ns *= 1000)
        if (tl_slice_is(value, units[i]))
            return unit_ns;
    return -1;
}

bool tl_dftracer_wants(tl_slice name, unsigned columns) {
    /* The arguments of `start` name a folder by a file hash. Some analyses find ranks in the facts, after the
     * pass.
     */
    return (columns & (TL_NEED_FILE | TL_NEED_ARGS) && tl_slice_is(name, "FH")) ||
           (columns & TL_NEED_HOST && tl_slice_is(name, "HH")) ||
           (columns & TL_NEED_ARGS && tl_slice_is(name, "SH")) ||
           (columns & (TL_NEED_RANK | TL_NEED_HOST) && tl_slice_is(name, "CM")) || tl_slice_is(name, "PR");
}

bool tl_dftracer_places(tl_json_decoder *json, tl_string_cache *strings, unsigned columns, tl_event *event) {
    tl_json_items items = tl_json_items_of(event->args);
    uint64_t initials = tl_json_initial(TL_LITERAL("fhash")) | tl_json_initial(TL_LITERAL("hhash"));
    while (tl_json_next_among(&items, initials)) {
        tl_slice key = items.key.text;
        if (key.length < 5 || items.value.type > TL_JSON_STRING)
            continue;
        bool is_file = tl_slice_is(key, "fhash") || tl_slice_is(key, "fname");
        bool is_host = !is_file && (tl_slice_is(key, "hhash") || tl_slice_is(key, "hostname"));
        if (!(is_file && columns & TL_NEED_FILE) && !(is_host && columns & TL_NEED_HOST))
            continue;
        tl_string_id text = tl_intern(strings, tl_json_text(json, items.value));
        *(is_file ? &event->file : &event->host) = key.data[1] == 'h' ? text | TL_IS_HASH : text;
    }
    return !items.broken;
}

static int64_t duration_of(tl_json_token token, int64_t unit_ns) {
    int64_t ns;
    return token.type && tl_parse_scaled(token.text, (uint64_t)unit_ns, &ns) && ns >= 0 ? ns : TL_NONE;
}

bool tl_dftracer_aggregate(tl_json_decoder *json, int64_t unit_ns, tl_event *event, tl_calls *calls) {
    enum { COUNT, SUM, MIN, MAX, CONSTANT, KEYS };
    static const tl_slice keys[KEYS] = {
        {"dft_cnt", 7}, {"dur_sum", 7}, {"dur_min", 7}, {"dur_max", 7}, {"dur", 3}};
    tl_json_token found[KEYS];
    int64_t count;
    if (!event->args.length)
        return false;
    tl_json_find(json, event->args, keys, KEYS, found);
    /* The bound keeps the counts of any number of records within 64 bits. */
    if (!found[COUNT].type || !tl_parse_scaled(found[COUNT].text, 1, &count) || count < 1 ||
        count > UINT32_MAX)
        return false;
    *calls = (tl_calls){(uint64_t)count, duration_of(found[MIN], unit_ns), duration_of(found[MAX], unit_ns)};
    event->dur = duration_of(found[SUM], unit_ns);
    int64_t each = duration_of(found[CONSTANT], unit_ns);
    int64_t total;
    if (event->dur == TL_NONE && each != TL_NONE && !__builtin_mul_overflow(each, count, &total)) {
        event->dur = total;
        calls->shortest = calls->longest = each;
    }
    if (event->dur != TL_NONE && __builtin_add_overflow(event->ts, event->dur, &total))
        return false;
    return true;
}
