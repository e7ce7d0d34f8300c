#include "query/settings.h"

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

bool tl_setting_quantity(const tl_settings *settings, const char *name, tl_measure measure, int64_t *out,
                         tl_error *error) {
    const char *text = tl_setting_text(settings, name);
    bool is_time = measure == TL_MEASURE_TIME;
    if (!text || (tl_parse_quantity(tl_slice_of(text), measure, is_time ? 1000000000 : 1, out) && *out > 0))
        return true;
    return tl_fail(error, TL_ERROR_USAGE, "--%s takes %s, not '%s'", name,
                   is_time ? "a duration such as 10s or 500ms" : "a size such as 512MiB or 2GB", text);
}
