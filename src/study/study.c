#include "study/study.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_MESSAGE = 1024 };

void study_free(study *s) {
    for (size_t i = 0; i < s->runs.count; i++)
        free(s->runs.items[i].values.items);
    for (size_t i = 0; i < s->layouts.count; i++)
        free(s->layouts.items[i].items);
    free(s->runs.items);
    free(s->layouts.items);
    if (s->lock >= 0)
        close(s->lock);
    tl_arena_free(&s->text);
    study_spec_free(&s->spec);
}

study_path study_run_folder(const study *s, const study_run *run) {
    return study_path_of("%s/%s", s->spec.folder, run->name);
}

tl_value study_format(study *s, const char *format, ...) {
    study_path line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    return tl_text(tl_arena_copy(&s->text, tl_slice_of(line.text)));
}

tl_value study_keep(study *s, tl_buffer *text) {
    tl_value kept = tl_text(tl_arena_copy(&s->text, tl_buffer_slice(text)));
    s->text.failed |= text->failed;
    tl_buffer_free(text);
    return kept;
}

void study_tell(const study *s, const char *format, ...) {
    char line[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (s->listener.message)
        s->listener.message(s->listener.message_context, line);
}

bool study_may_go_on(const study *s, tl_error *error) {
    return !s->listener.progress || s->listener.progress(s->listener.progress_context, 0, 0) ||
           tl_fail(error, TL_ERROR_CANCELLED, "interrupted");
}

void study_sleep_ms(long milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}
