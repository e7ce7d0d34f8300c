/* Text with {{name}} in it: commands and configuration files. \{{ stands for {{ itself. */
#pragma once

#include "base/buffer.h"

typedef struct {
    const char *text; /* NULL if there is none */
    const char *path; /* where it was written; NULL for a built-in one */
    size_t line;
} study_template;

typedef struct {
    const char *name, *value;
    const study_template *nested; /* in place of a value: shell text, which is expanded and not quoted */
} study_value;

typedef TL_ARRAY(study_value) study_values;

/* The length of the variable's name that starts the text, or 0. */
size_t study_name_length(const char *text);
bool study_template_uses(const study_template *source, const char *name);
/* Adds the text with the values as they are. */
bool study_expand_text(const study_template *source, const study_values *values, tl_buffer *out,
                       tl_error *error);
/* Adds lines for the shell, in which a value stays one word and is never run, in quotes or out of them. */
bool study_expand_shell(const study_template *source, const study_values *values, tl_buffer *out,
                        tl_error *error);
void study_add_shell_word(tl_buffer *out, const char *word);
