/* A query's paths and options as text, and their checked values. */
#pragma once

#include "base/buffer.h"
#include "base/number.h"

typedef struct {
    const char *name; /* the constant in its tl_option */
    char *value;      /* "" for a switch */
} tl_setting;

typedef struct {
    TL_ARRAY(char *) paths;
    TL_ARRAY(tl_setting) options;
    tl_progress_fn progress;
    void *progress_context;
} tl_settings;

/* The last value given, or NULL. */
const char *tl_setting_text(const tl_settings *settings, const char *name);
/* Each value in turn: start with `*next` at 0. */
const char *tl_setting_next(const tl_settings *settings, const char *name, size_t *next);
/* These leave `*out` as it is when the option was not given. */
bool tl_setting_count(const tl_settings *settings, const char *name, size_t largest, size_t *out,
                      tl_error *error);
/* Positive, in ns or bytes. A bare time is in seconds. */
bool tl_setting_quantity(const tl_settings *settings, const char *name, tl_measure measure, int64_t *out,
                         tl_error *error);
