/* The server writes request ids and tensors as they are, quotes and all. So records, and the free text in
 * them, are found by the fixed text around them. */
#include "base/text.h"
#include "formats/triton/call.h"

static bool is_record_key(tl_slice key) {
    static const char *const keys[] = {"timestamps", "model_name", "model_version",
                                       "activity",   "request_id", "parent_id"};
    for (size_t i = 0; i < TL_COUNT(keys); i++)
        if (tl_slice_is(key, keys[i]))
            return true;
    return false;
}

bool triton_starts_record(const char *begin, const char *brace, const char *end) {
    const char *value;
    tl_slice key = tl_first_key(brace, end, &value);
    if (tl_slice_is(key, "id")) {
        while (value < end &&
               (tl_is_digit(*value) || tl_json_is_space(*value) || *value == '.' || *value == '"'))
            value++;
        return value < end && *value == ',' && is_record_key(tl_first_key(value, end, &value));
    }
    if (!is_record_key(key))
        return false;
    while (brace > begin && tl_json_is_space(brace[-1]))
        brace--;
    return brace == begin || brace[-1] == ',' || brace[-1] == '[' || brace[-1] == '}';
}

static const char *find_last(tl_slice text, const char *word) {
    size_t length = strlen(word);
    for (size_t end = text.length; end >= length; end--)
        if (!memcmp(text.data + end - length, word, length))
            return text.data + end - length;
    return NULL;
}

/* The closing quote of the string that ends a model's record, but for a parent's id. */
static const char *last_quote(tl_slice text) {
    const char *parent = find_last(text, "\",\"parent_id\":");
    const char *last = find_last(text, "\"}");
    return parent && (!last || parent > last) ? parent : last;
}

bool triton_escape_record(tl_slice record, tl_buffer *out) {
    static const struct {
        const char *before, *after;
    } fields[] = {
        {"\"model_name\":\"", "\",\"model_version\":"}, {",\"request_id\":\"", NULL},
        {"\"tensor\":{\"name\":\"", "\",\"data\":\""},  {",\"data\":\"", "\",\"shape\":\""},
        {"\"timestamps\":[{\"name\":\"", "\",\"ns\":"},
    };
    /* The first of these tells the kind of record; any later one may lie in its text. */
    size_t first = TL_COUNT(fields);
    const char *earliest = tl_slice_end(record);
    for (size_t i = 0; i < TL_COUNT(fields); i += 2) {
        const char *found = tl_slice_find(record, fields[i].before);
        first = found && found < earliest ? i : first;
        earliest = first == i ? found : earliest;
    }
    out->length = 0;
    for (size_t i = first; i < TL_MIN(first + 2, TL_COUNT(fields)); i++) {
        const char *found = tl_slice_find(record, fields[i].before);
        if (!found)
            break;
        tl_slice rest = tl_slice_between(found + strlen(fields[i].before), tl_slice_end(record));
        const char *after = fields[i].after;
        const char *end = !after       ? last_quote(rest)
                          : i == first ? tl_slice_find(rest, after)
                                       : find_last(rest, after);
        if (!end)
            break;
        tl_buffer_add(out, tl_slice_between(record.data, rest.data - 1));
        tl_add_json_string(out, tl_slice_between(rest.data, end));
        record = tl_slice_between(end + 1, tl_slice_end(record));
    }
    bool has_text = out->length;
    tl_buffer_add(out, record);
    return has_text && !out->failed;
}
