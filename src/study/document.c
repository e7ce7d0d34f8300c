#include "study/document.h"

#include "base/number.h"
#include "base/text.h"
#include "model/value.h"
#include "study/files.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

/* libyaml takes quadratic time over deep nesting, which a small file keeps short. */
enum { LARGEST_FILE_KIB = 64 };

void study_fault(study_document *document, study_node node, const char *format, ...) {
    if (document->failed)
        return;
    char message[sizeof document->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    tl_error_set(document->error, TL_ERROR_INPUT, "%s:%zu: %s", document->path,
                 node ? node->start_mark.line + 1 : 1, message);
    document->failed = true;
}

/* libyaml's own words do not tell of what cannot be seen. */
static const char *hint_for(tl_slice source) {
    return tl_slice_has(source, "\n\t")       ? "; indent with spaces, not tabs"
           : tl_slice_has(source, "\xC2\xA0") ? "; the file has no-break spaces, which YAML takes for letters"
           : tl_slice_has(source, "```")      ? "; remove the lines with ```"
                                              : "";
}

static void parse(study_document *document, yaml_parser_t *parser) {
    yaml_document_t second;
    yaml_parser_set_input_string(parser, (const unsigned char *)tl_buffer_string(&document->source),
                                 document->source.length);
    document->is_loaded = yaml_parser_load(parser, &document->tree);
    if (!document->is_loaded || !yaml_parser_load(parser, &second)) {
        study_fault(document, &(yaml_node_t){.start_mark = parser->problem_mark}, "this is not YAML: %s%s",
                    parser->problem ? parser->problem : "out of memory",
                    hint_for(tl_buffer_slice(&document->source)));
        return;
    }
    if (yaml_document_get_root_node(&second))
        study_fault(document, yaml_document_get_root_node(&second), "a file holds only one study");
    if (!yaml_document_get_root_node(&document->tree))
        study_fault(document, NULL, "the file is empty; a study needs at least 'cores' and 'command'");
    yaml_document_delete(&second);
}

study_node study_document_load(study_document *document, const char *path, tl_error *error) {
    *document = (study_document){.path = path, .error = error};
    yaml_parser_t parser;
    if (!study_read_file(path, LARGEST_FILE_KIB << 10, &document->source)) {
        if (errno == EFBIG)
            tl_error_set(error, TL_ERROR_LIMIT, "%s: a study's YAML file may have at most %d KiB", path,
                         LARGEST_FILE_KIB);
        else
            tl_error_set(error, TL_ERROR_INPUT, "%s: %s", path,
                         errno == EISDIR ? "this is a folder; give the study's YAML file" : strerror(errno));
        return NULL;
    }
    if (!yaml_parser_initialize(&parser)) {
        tl_out_of_memory(error);
        return NULL;
    }
    parse(document, &parser);
    yaml_parser_delete(&parser);
    return document->failed ? NULL : yaml_document_get_root_node(&document->tree);
}

void study_document_free(study_document *document) {
    if (document->is_loaded)
        yaml_document_delete(&document->tree);
    tl_buffer_free(&document->source);
}

static size_t pair_count(study_node node) {
    bool is_mapping = node && node->type == YAML_MAPPING_NODE;
    return is_mapping ? (size_t)(node->data.mapping.pairs.top - node->data.mapping.pairs.start) : 0;
}

study_node study_key_at(study_document *document, study_node mapping, size_t index) {
    return yaml_document_get_node(&document->tree, mapping->data.mapping.pairs.start[index].key);
}

study_node study_value_at(study_document *document, study_node mapping, size_t index) {
    return yaml_document_get_node(&document->tree, mapping->data.mapping.pairs.start[index].value);
}

static const char *key_text(study_document *document, study_node mapping, size_t index) {
    return study_text_of(document, study_key_at(document, mapping, index), "a key");
}

static void check_key(study_document *document, study_node key, const char *what, const char *const *keys) {
    const char *text = study_text_of(document, key, "a key");
    tl_speller speller = {.word = tl_slice_of(text)};
    tl_buffer names = {0};
    for (; *keys && strcmp(*keys, text) != 0; keys++) {
        tl_speller_offer(&speller, *keys);
        tl_buffer_printf(&names, " %s", *keys);
    }
    if (!*keys)
        study_fault(document, key, "%s has no key '%s'%s\nIts keys are:%s", what, text,
                    tl_speller_hint(&speller, ""), tl_buffer_string(&names));
    tl_buffer_free(&names);
}

size_t study_mapping(study_document *document, study_node node, const char *what, const char *const *keys) {
    if (node && node->type != YAML_MAPPING_NODE)
        study_fault(document, node, "%s takes lines of 'key: value'", what);
    for (size_t i = 0; i < pair_count(node) && !document->failed; i++) {
        const char *key = key_text(document, node, i);
        if (keys)
            check_key(document, study_key_at(document, node, i), what, keys);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (!strcmp(key, key_text(document, node, earlier)))
                study_fault(document, study_key_at(document, node, i), "'%s' is given twice", key);
    }
    return document->failed ? 0 : pair_count(node);
}

study_node study_member(study_document *document, study_node mapping, const char *key) {
    for (size_t i = 0; i < pair_count(mapping); i++)
        if (!strcmp(key, key_text(document, mapping, i)))
            return study_value_at(document, mapping, i);
    return NULL;
}

size_t study_item_count(study_node list) {
    if (!list || list->type != YAML_SEQUENCE_NODE)
        return list != NULL;
    return (size_t)(list->data.sequence.items.top - list->data.sequence.items.start);
}

study_node study_item_at(study_document *document, study_node list, size_t index) {
    if (list->type != YAML_SEQUENCE_NODE)
        return list;
    return yaml_document_get_node(&document->tree, list->data.sequence.items.start[index]);
}

const char *study_text_of(study_document *document, study_node node, const char *what) {
    if (!node)
        return "";
    if (node->type != YAML_SCALAR_NODE)
        study_fault(document, node, "%s takes one value; put it in quotes if it starts with { or [", what);
    else if (strlen((const char *)node->data.scalar.value) != node->data.scalar.length)
        study_fault(document, node, "%s holds a zero byte", what);
    else
        return (const char *)node->data.scalar.value;
    return "";
}

const char *study_name_of(study_document *document, study_node node) {
    const char *name = study_text_of(document, node, "a name");
    if (!*name || name[study_name_length(name)])
        study_fault(document, node, "'%s' is no name: use letters, digits and _, and no digit first", name);
    return name;
}

static double parse_real(tl_slice text) {
    tl_value number = tl_parse_number(text);
    return number.type ? (double)tl_value_real(number) : NAN;
}

double study_number_of(study_document *document, study_node node, const char *what, study_range allowed) {
    const char *text = study_text_of(document, node, what);
    const char *slash = strchr(text, '/');
    double number = slash ? parse_real(tl_slice_between(text, slash)) / parse_real(tl_slice_of(slash + 1))
                          : parse_real(tl_slice_of(text));
    if (number >= allowed.low && number <= allowed.high)
        return number;
    study_fault(document, node, "%s takes a number from %.9g to %.9g, not '%s'", what, allowed.low,
                allowed.high, text);
    return allowed.low;
}

int64_t study_whole_of(study_document *document, study_node node, const char *what, study_range allowed) {
    double number = study_number_of(document, node, what, allowed);
    if (number != floor(number))
        study_fault(document, node, "%s takes a whole number", what);
    return (int64_t)number;
}

void study_read_number(study_document *document, study_node mapping, const char *key, study_range allowed,
                       double *out) {
    study_node node = study_member(document, mapping, key);
    if (node)
        *out = study_number_of(document, node, key, allowed);
}

void study_read_whole(study_document *document, study_node mapping, const char *key, study_range allowed,
                      int64_t *out) {
    study_node node = study_member(document, mapping, key);
    if (node)
        *out = study_whole_of(document, node, key, allowed);
}

void study_read_range(study_document *document, study_node mapping, const char *key, study_range allowed,
                      study_range *out) {
    study_node node = study_member(document, mapping, key);
    size_t count = study_item_count(node);
    if (count == 1 || count == 2)
        *out =
            (study_range){study_number_of(document, study_item_at(document, node, 0), key, allowed),
                          study_number_of(document, study_item_at(document, node, count - 1), key, allowed)};
    if (node && (!count || count > 2 || out->low > out->high))
        study_fault(document, node, "%s takes one number, or [lowest, highest]", key);
}

void study_read_switch(study_document *document, study_node mapping, const char *key, bool *out) {
    study_node node = study_member(document, mapping, key);
    if (!node)
        return;
    const char *text = study_text_of(document, node, key);
    *out = !strcasecmp(text, "true");
    if (!*out && strcasecmp(text, "false") != 0)
        study_fault(document, node, "%s takes true or false, not '%s'", key, text);
}

void study_read_template(study_document *document, study_node mapping, const char *key, study_template *out) {
    study_node node = study_member(document, mapping, key);
    const char *text = study_text_of(document, node, key);
    if (!node || document->failed)
        return;
    /* A block's text starts on the line after its | or >. */
    bool is_block = node->data.scalar.style == YAML_LITERAL_SCALAR_STYLE ||
                    node->data.scalar.style == YAML_FOLDED_SCALAR_STYLE;
    bool is_blank = !text[strspn(text, " \t\n")];
    *out = (study_template){is_blank ? NULL : text, document->path, node->start_mark.line + 1 + is_block};
}
