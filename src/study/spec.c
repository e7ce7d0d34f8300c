#include "study/spec.h"

#include "base/path.h"
#include "model/run_record.h"
#include "study/files.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGEST_TEMPLATE = 16 << 20, JOBS_AT_ONCE = 50 };

static const study_range core_counts = {1, STUDY_MOST_CORES};
static const study_range run_counts = {1, STUDY_MOST_RUNS};

static const char *keep(study_spec *spec, const char *text) {
    return tl_arena_copy(&spec->text, tl_slice_of(text)).data;
}

static const char *resolve(study_spec *spec, const char *base, const char *path) {
    return keep(spec, path[0] == '/' ? path : study_path_of("%s/%s", base, path).text);
}

static int64_t cores_of(study_spec *spec, study_node size, bool is_nodes) {
    study_document *document = &spec->document;
    if (!is_nodes)
        return study_whole_of(document, size, "cores", core_counts);
    double cores = study_number_of(document, size, "nodes", (study_range){0, STUDY_MOST_CORES}) *
                   (double)spec->cores_per_node;
    if (cores < 1 || cores > STUDY_MOST_CORES || fabs(cores - round(cores)) > 1e-6)
        study_fault(document, size, "this makes %.9g cores, and not a whole number from 1 to %d", cores,
                    STUDY_MOST_CORES);
    return llround(cores);
}

static size_t size_index(const study_spec *spec, int64_t cores) {
    size_t index = 0;
    while (index < spec->sizes.count && spec->sizes.items[index].cores != cores)
        index++;
    return index;
}

/* Returns whether they are given in nodes. */
static bool read_sizes(study_spec *spec, study_node root) {
    study_document *document = &spec->document;
    study_node nodes = study_member(document, root, "nodes");
    study_node cores = study_member(document, root, "cores");
    study_node list = nodes ? nodes : cores;
    study_read_whole(document, root, "cores_per_node", core_counts, &spec->cores_per_node);
    if (!study_item_count(list) || (nodes && cores))
        study_fault(document, list, "give the sizes as either 'cores' or 'nodes', such as cores: [1, 2, 4]");
    if (nodes && !spec->cores_per_node)
        study_fault(document, nodes, "'nodes' needs 'cores_per_node'");
    for (size_t i = 0; i < study_item_count(list) && !document->failed; i++) {
        study_size size = {cores_of(spec, study_item_at(document, list, i), nodes)};
        if (spec->cores_per_node)
            size.nodes = tl_value_plainest(tl_real((double)size.cores / (double)spec->cores_per_node));
        if (size_index(spec, size.cores) < spec->sizes.count)
            study_fault(document, study_item_at(document, list, i), "a size is given twice; use 'repeats'");
        spec->text.failed |= !tl_array_push(&spec->sizes, size);
    }
    return nodes;
}

static void read_by_size(study_spec *spec, study_node node, bool is_nodes, study_variable *variable) {
    study_document *document = &spec->document;
    size_t count = study_mapping(document, node, variable->name, NULL);
    for (size_t size = 0; size < spec->sizes.count && !document->failed; size++) {
        study_node value = NULL;
        for (size_t i = 0; i < count && !value; i++)
            if (cores_of(spec, study_key_at(document, node, i), is_nodes) == spec->sizes.items[size].cores)
                value = study_value_at(document, node, i);
        if (!value)
            study_fault(document, node, "%s has no value for the size of %lld cores", variable->name,
                        (long long)spec->sizes.items[size].cores);
        spec->text.failed |=
            !tl_array_push(&variable->values, study_text_of(document, value, variable->name));
    }
}

static void read_values(study_spec *spec, study_node node, study_variable *variable) {
    study_document *document = &spec->document;
    if (!study_item_count(node))
        study_fault(document, node, "%s has no values", variable->name);
    for (size_t i = 0; i < study_item_count(node) && !document->failed; i++) {
        const char *value = study_text_of(document, study_item_at(document, node, i), variable->name);
        for (size_t earlier = 0; earlier < variable->values.count; earlier++)
            if (!strcmp(value, variable->values.items[earlier]))
                study_fault(document, node, "%s has the value '%s' twice", variable->name, value);
        spec->text.failed |= !tl_array_push(&variable->values, value);
    }
}

static void read_variables(study_spec *spec, study_node node, bool is_nodes) {
    study_document *document = &spec->document;
    size_t count = study_mapping(document, node, "variables", NULL);
    spec->text.failed |= !tl_array_reserve(&spec->variables, count);
    for (size_t i = 0; i < count && !spec->text.failed; i++) {
        study_node key = study_key_at(document, node, i);
        study_node value = study_value_at(document, node, i);
        study_variable *variable = &spec->variables.items[spec->variables.count++];
        *variable = (study_variable){study_name_of(document, key), key->start_mark.line + 1,
                                     value->type == YAML_MAPPING_NODE    ? STUDY_BY_SIZE
                                     : value->type == YAML_SEQUENCE_NODE ? STUDY_VARIED
                                                                         : STUDY_FIXED};
        if (variable->kind == STUDY_BY_SIZE)
            read_by_size(spec, value, is_nodes, variable);
        else
            read_values(spec, value, variable);
    }
}

static bool stays_inside(const char *path) {
    study_path framed = study_path_of("/%s/", path);
    return !strstr(framed.text, "//") && !strstr(framed.text, "/../") && !strstr(framed.text, "/./") &&
           strcmp(path, TL_RUN_RECORD_NAME) != 0;
}

static void read_file(study_spec *spec, study_node key, study_node value) {
    study_document *document = &spec->document;
    const char *destination = study_text_of(document, key, "a file's name");
    const char *path = resolve(spec, spec->here, study_text_of(document, value, destination));
    tl_buffer content = {0};
    if (!stays_inside(destination))
        study_fault(document, key, "'%s' must name a file of your own within the run's folder", destination);
    if (!study_read_file(path, LARGEST_TEMPLATE, &content))
        study_fault(document, value, "cannot read the template %s: %s", path, strerror(errno));
    if (strlen(tl_buffer_string(&content)) != content.length)
        study_fault(document, value, "the template %s is not text; copy it in 'prepare'", path);
    study_file file = {destination, {keep(spec, tl_buffer_string(&content)), path, 1}, !access(path, X_OK)};
    spec->text.failed |= !tl_array_push(&spec->files, file);
    tl_buffer_free(&content);
}

static void read_work(study_spec *spec, study_node root) {
    study_document *document = &spec->document;
    study_read_launcher(document, study_member(document, root, "launcher"), spec->cores_per_node,
                        &spec->launcher);
    study_read_template(document, root, "prepare", &spec->prepare);
    study_read_template(document, root, "command", &spec->command);
    if (!spec->command.text == study_launcher_runs_command(&spec->launcher))
        study_fault(document, study_member(document, root, "command"), "%s",
                    spec->command.text
                        ? "'command' would never run: the launcher's 'submit' has no {{script}}"
                        : "the study needs a 'command'");
    study_template shell = {0};
    study_read_template(document, root, "shell", &shell);
    spec->shell = shell.text ? shell.text : "sh";
    if (strchr(spec->shell, '\n'))
        study_fault(document, study_member(document, root, "shell"), "shell takes one line, such as bash -l");
    study_node files = study_member(document, root, "files");
    for (size_t i = 0, count = study_mapping(document, files, "files", NULL); i < count; i++)
        read_file(spec, study_key_at(document, files, i), study_value_at(document, files, i));
    /* Runs that share this machine would slow each other. */
    spec->at_once = spec->launcher.poll.text ? JOBS_AT_ONCE : 1;
    study_read_whole(document, root, "at_once", run_counts, &spec->at_once);
}

static void read_archive(study_spec *spec, study_node node) {
    static const char *const keys[] = {"exclude", "follow_links", NULL};
    study_document *document = &spec->document;
    study_mapping(document, node, "archive", keys);
    study_read_switch(document, node, "follow_links", &spec->archive_follows_links);
    study_node patterns = study_member(document, node, "exclude");
    for (size_t i = 0; i < study_item_count(patterns); i++) {
        const char *pattern = study_text_of(document, study_item_at(document, patterns, i), "exclude");
        spec->text.failed |= !tl_array_push(&spec->archive_excludes, pattern);
    }
}

void study_add_safe_name(tl_buffer *out, tl_slice name) {
    for (size_t i = 0; i < name.length; i++) {
        char c[2] = {name.data[i]};
        bool is_safe = study_name_length(c) || tl_is_digit(*c) || *c == '.' || *c == '-';
        tl_buffer_add_string(out, is_safe ? c : "_");
    }
}

static bool locate(study_spec *spec, study_node root, const char *path, const char *folder, tl_error *error) {
    const char *base = tl_path_name(path);
    const char *dot = strrchr(base, '.');
    tl_buffer name = {0};
    study_add_safe_name(&name, dot && dot != base ? tl_slice_between(base, dot) : tl_slice_of(base));
    spec->name = keep(spec, tl_buffer_string(&name));
    spec->text.failed |= name.failed;
    tl_buffer_free(&name);
    study_path here;
    study_path current = {""};
    if (!realpath(study_path_of("%.*s.", (int)(base - path), path).text, here.text) ||
        (folder && !realpath(".", current.text)))
        return study_refused(error, "find the folder of", path);
    spec->here = keep(spec, here.text);
    const char *written =
        study_text_of(&spec->document, study_member(&spec->document, root, "folder"), "folder");
    study_path chosen = study_path_of("%s%s",
                                      folder     ? folder
                                      : *written ? written
                                                 : spec->name,
                                      folder || *written ? "" : "-runs");
    for (size_t end = strlen(chosen.text); end > 1 && chosen.text[end - 1] == '/'; end--)
        chosen.text[end - 1] = '\0';
    spec->folder = resolve(spec, folder ? current.text : spec->here, chosen.text);
    return true;
}

bool study_spec_read(study_spec *spec, const char *path, const char *folder, tl_error *error) {
    static const char *const keys[] = {
        "cores",   "nodes", "cores_per_node", "repeats", "variables",      "layout",   "files",   "prepare",
        "command", "shell", "at_once",        "folder",  "simulated_days", "launcher", "archive", NULL};
    *spec = (study_spec){.repeats = 1};
    study_document *document = &spec->document;
    study_node root = study_document_load(document, path, error);
    if (!root || !locate(spec, root, path, folder, error))
        return false;
    study_mapping(document, root, "a study", keys);
    bool is_nodes = read_sizes(spec, root);
    study_read_whole(document, root, "repeats", run_counts, &spec->repeats);
    double days = NAN;
    study_read_number(document, root, "simulated_days", (study_range){1e-9, 1e9}, &days);
    spec->simulated_days = tl_value_plainest(tl_real(days));
    read_variables(spec, study_member(document, root, "variables"), is_nodes);
    study_read_layout_rule(document, study_member(document, root, "layout"), &spec->layout);
    read_work(spec, root);
    read_archive(spec, study_member(document, root, "archive"));
    return !document->failed && (!spec->text.failed || tl_out_of_memory(error));
}

void study_spec_free(study_spec *spec) {
    for (size_t i = 0; i < spec->variables.count; i++)
        free(spec->variables.items[i].values.items);
    free(spec->variables.items);
    free(spec->sizes.items);
    free(spec->files.items);
    free(spec->archive_excludes.items);
    tl_arena_free(&spec->text);
    study_document_free(&spec->document);
}
