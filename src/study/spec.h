/* What a study's YAML file says. */
#pragma once

#include "base/arena.h"
#include "model/value.h"
#include "study/launcher.h"
#include "study/layout.h"

enum { STUDY_MOST_RUNS = 10000 };

typedef struct {
    int64_t cores;
    tl_value nodes; /* null without cores_per_node */
} study_size;

typedef struct {
    const char *name;
    size_t line;
    enum {
        STUDY_FIXED,
        STUDY_VARIED,  /* each value gets runs of its own */
        STUDY_BY_SIZE, /* a value for each size, in their order */
    } kind;
    TL_ARRAY(const char *) values;
} study_variable;

typedef struct {
    const char *destination; /* within a run's folder */
    study_template content;
    bool is_program;
} study_file;

typedef struct {
    study_document document;
    tl_arena text;
    const char *name;           /* the YAML file's, without its ending */
    const char *here, *folder;  /* absolute: where the YAML file lies, and where the runs do */
    TL_ARRAY(study_size) sizes; /* never empty */
    int64_t cores_per_node;     /* 0 if unknown */
    int64_t repeats, at_once;
    tl_value simulated_days;
    TL_ARRAY(study_variable) variables;
    study_layout_rule layout;
    study_template prepare, command;
    const char *shell;
    TL_ARRAY(study_file) files;
    study_launcher launcher;
    TL_ARRAY(const char *) archive_excludes;
    bool archive_follows_links;
} study_spec;

/* `folder` overrides the file's, unless it is NULL. The spec must be freed also after a failure. */
bool study_spec_read(study_spec *spec, const char *path, const char *folder, tl_error *error);
void study_spec_free(study_spec *spec);
/* With each byte that a file name, a shell or a scheduler might mind turned into _. */
void study_add_safe_name(tl_buffer *out, tl_slice name);
