/* A YAML file, read with checks. The first fault is kept, with its line, and later calls give harmless
 * values: read freely, and check `failed` once. A NULL node stands for a key that is absent. */
#pragma once

#include "study/template.h"

#include <yaml.h>

typedef struct {
    const char *path;
    tl_buffer source;
    yaml_document_t tree; /* owns every text that is handed out */
    bool is_loaded, failed;
    tl_error *error;
} study_document;

typedef const yaml_node_t *study_node;

/* Both ends count. */
typedef struct {
    double low, high;
} study_range;

/* The root, or NULL. The document must be freed also after a failure. */
study_node study_document_load(study_document *document, const char *path, tl_error *error);
void study_document_free(study_document *document);
void study_fault(study_document *document, study_node node, const char *format, ...) TL_PRINTF(3);

/* Checks that it is a mapping without repeats, and returns its size. `keys` ends at NULL; NULL allows any. */
size_t study_mapping(study_document *document, study_node node, const char *what, const char *const *keys);
study_node study_key_at(study_document *document, study_node mapping, size_t index);
study_node study_value_at(study_document *document, study_node mapping, size_t index);
study_node study_member(study_document *document, study_node mapping, const char *key);
/* Whatever is no list counts as a list of itself. */
size_t study_item_count(study_node list);
study_node study_item_at(study_document *document, study_node list, size_t index);

/* "" for what is absent or wrong. */
const char *study_text_of(study_document *document, study_node node, const char *what);
/* A key that can name a variable. */
const char *study_name_of(study_document *document, study_node node);
/* A decimal number, or a fraction such as 12/416. */
double study_number_of(study_document *document, study_node node, const char *what, study_range allowed);
int64_t study_whole_of(study_document *document, study_node node, const char *what, study_range allowed);

/* These read a member, and leave `*out` as it is when there is none. */
void study_read_number(study_document *document, study_node mapping, const char *key, study_range allowed,
                       double *out);
void study_read_whole(study_document *document, study_node mapping, const char *key, study_range allowed,
                      int64_t *out);
/* [low, high], or one number for both. */
void study_read_range(study_document *document, study_node mapping, const char *key, study_range allowed,
                      study_range *out);
void study_read_switch(study_document *document, study_node mapping, const char *key, bool *out);
void study_read_template(study_document *document, study_node mapping, const char *key, study_template *out);
