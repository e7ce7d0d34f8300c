/* The views that the kernel analyses and periods offer. Their switches combine. */
#pragma once

#include "query/settings.h"

enum {
    TL_VIEW_USAGE = 1 << 0,
    TL_VIEW_STATS = 1 << 1,
    TL_VIEW_TOP = 1 << 2,
    TL_VIEW_LOG = 1 << 3,
    TL_VIEW_FREQ = 1 << 4,
    TL_OWN_VIEW = 1 << 5, /* this and higher bits are an analysis's own */
};

static inline unsigned tl_read_views(const tl_settings *settings, unsigned usual) {
    static const char *const names[] = {"usage", "stats", "top", "log", "freq"};
    unsigned views = 0;
    for (size_t i = 0; i < TL_COUNT(names); i++)
        views |= tl_setting_text(settings, names[i]) ? 1U << i : 0;
    return views ? views : usual;
}
