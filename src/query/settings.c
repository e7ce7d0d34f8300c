#include "query/settings.h"

#include "base/keywords.h"

const char *tl_setting_next(const tl_settings *settings, const char *name, size_t *next) {
    while (*next < settings->options.count) {
        const tl_setting *setting = &settings->options.items[(*next)++];
        if (!strcmp(setting->name, name))
            return setting->value;
    }
    return NULL;
}

const char *tl_setting_text(const tl_settings *settings, const char *name) {
    const char *last = NULL;
    size_t next = 0;
    for (const char *value; (value = tl_setting_next(settings, name, &next));)
        last = value;
    return last;
}

/* A comma in brackets belongs to its item. */
bool tl_setting_item(const tl_settings *settings, const char *name, tl_item_walk *walk, tl_slice *item) {
    const char *at = walk->rest ? walk->rest : tl_setting_next(settings, name, &walk->next);
    if (!at)
        return false;
    const char *start = at + strspn(at, " ");
    bool in_brackets = false;
    for (at = start; *at && (in_brackets || *at != ','); at++)
        in_brackets = *at == '[' || (in_brackets && *at != ']');
    walk->rest = *at ? at + 1 : NULL;
    while (at > start && at[-1] == ' ')
        at--;
    *item = tl_slice_between(start, at);
    return true;
}

bool tl_setting_count(const tl_settings *settings, const char *name, size_t largest, size_t *out,
                      tl_error *error) {
    const char *text = tl_setting_text(settings, name);
    if (!text)
        return true;
    tl_value number = tl_parse_number(tl_slice_of(text));
    if (number.type != TL_INT || number.i < 0)
        return tl_fail(error, TL_ERROR_USAGE, "--%s takes a whole number, not '%s'", name, text);
    if (number.u > largest)
        return tl_fail(error, TL_ERROR_USAGE, "--%s may be at most %zu", name, largest);
    *out = (size_t)number.u;
    return true;
}

static bool refuse_quantity(const char *name, tl_measure measure, const char *text, tl_error *error) {
    static const char *const examples[] = {[TL_MEASURE_NONE] = "a number",
                                           [TL_MEASURE_TIME] = "a duration such as 10s or 500ms",
                                           [TL_MEASURE_SIZE] = "a size such as 512MiB or 2GB"};
    return tl_fail(error, TL_ERROR_USAGE, "--%s takes %s, not '%s'", name, examples[measure], text);
}

/* As in lttng-analyses. */
const char *tl_bare_time_unit(const char *name) {
    return tl_is_word(tl_slice_of(name), "min max min-duration max-duration kernel-wait") ? "us" : "s";
}

bool tl_setting_amount(const tl_settings *settings, const char *name, tl_measure measure, int64_t *out,
                       tl_error *error) {
    const char *text = tl_setting_text(settings, name);
    uint64_t bare_factor =
        measure == TL_MEASURE_TIME ? tl_unit_factor(tl_slice_of(tl_bare_time_unit(name)), &measure) : 1;
    return !text || (tl_parse_quantity(tl_slice_of(text), measure, bare_factor, out) && *out >= 0) ||
           refuse_quantity(name, measure, text, error);
}

bool tl_setting_quantity(const tl_settings *settings, const char *name, tl_measure measure, int64_t *out,
                         tl_error *error) {
    const char *text = tl_setting_text(settings, name);
    return tl_setting_amount(settings, name, measure, out, error) &&
           (!text || *out || refuse_quantity(name, measure, text, error));
}
