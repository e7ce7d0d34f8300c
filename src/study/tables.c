#include "study/tables.h"

static const tl_column layout_columns[] = {{"cores", TL_ROLE_AMOUNT},
                                           {"nodes", TL_ROLE_AMOUNT},
                                           {"layout"},
                                           {"idle_cores", TL_ROLE_AMOUNT},
                                           {"kept"}};
static const tl_column plan_columns[] = {{"run"},
                                         {"cores", TL_ROLE_AMOUNT},
                                         {"nodes", TL_ROLE_AMOUNT},
                                         {"layout", TL_ROLE_LABEL, TL_SHOW_NEVER},
                                         {"repeat", TL_ROLE_AMOUNT, TL_SHOW_NEVER},
                                         {"variables", TL_ROLE_LABEL, TL_SHOW_NEVER},
                                         {"folder", TL_ROLE_LABEL, TL_SHOW_NEVER},
                                         {"submit", TL_ROLE_LABEL, TL_SHOW_NEVER},
                                         {"command"}};
static const tl_column status_columns[] = {
    {"run"}, {"state"}, STUDY_FIELD_COLUMNS, {"changed", TL_ROLE_LABEL, TL_SHOW_NEVER}};
static const tl_column archive_columns[] = {{"path"},
                                            {"files", TL_ROLE_AMOUNT},
                                            {"left_out", TL_ROLE_AMOUNT},
                                            {"content_bytes", TL_ROLE_BYTES},
                                            {"archive_bytes", TL_ROLE_BYTES}};
_Static_assert(TL_COUNT(status_columns) == STUDY_FIELD_COUNT + 3, "a column for each field");

enum { LAYOUTS, PLAN, STATUS, ARCHIVE };

static const tl_schema schemas[] = {
    [LAYOUTS] = TL_SCHEMA("study_layouts", "Layouts, best first", layout_columns),
    [PLAN] = TL_SCHEMA("study_plan", "Runs", plan_columns),
    [STATUS] = TL_SCHEMA("study_status", "Runs", status_columns),
    [ARCHIVE] = TL_SCHEMA("study_archive", "Archive, verified", archive_columns),
};

const tl_schema *study_schema(const tl_analysis *analysis, size_t index) {
    (void)analysis;
    return index < TL_COUNT(schemas) ? &schemas[index] : NULL;
}

static tl_table *add_table(size_t kind, tl_answer *answer, tl_error *error) {
    const tl_schema *schema = &schemas[kind];
    return tl_answer_add(answer, tl_table_new(schema->name, schema->title, schema->columns, schema->count),
                         error);
}

/* Copies the text, which the study takes with it. */
static bool add_row(tl_table *table, const tl_value *cells, tl_error *error) {
    tl_value *row = tl_table_add_row(table);
    for (size_t i = 0; row && i < table->columns.count; i++) {
        row[i] = cells[i];
        if (tl_value_has_text(cells[i]))
            row[i].text = tl_arena_copy(&table->text, tl_value_text(cells[i])).data;
    }
    return (row && !table->text.failed) || tl_out_of_memory(error);
}

static tl_value text_of(const char *text) {
    return tl_text(tl_slice_of(text));
}

static tl_value truth_of(bool truth) {
    return (tl_value){.type = TL_BOOL, .i = truth};
}

/* Without its last line end. */
static tl_value lines_of(const tl_buffer *text) {
    return text->length ? tl_text((tl_slice){text->data, text->length - 1}) : tl_null();
}

bool study_add_layouts_table(const study *s, bool lists_all, tl_answer *answer, tl_error *error) {
    const study_layout_rule *rule = &s->spec.layout;
    tl_table *table = add_table(LAYOUTS, answer, error);
    tl_buffer label = {0};
    bool ok = table;
    for (size_t size = 0; ok && size < s->layouts.count; size++) {
        const study_layouts *layouts = &s->layouts.items[size];
        size_t kept = rule->keep ? TL_MIN(layouts->count, (size_t)rule->keep) : layouts->count;
        for (size_t i = 0; ok && i < (lists_all ? layouts->count : kept); i++) {
            label.length = 0;
            study_add_layout_label(&label, rule, &layouts->items[i]);
            table->text.failed |= label.failed;
            ok = add_row(table,
                         (tl_value[]){tl_int(s->spec.sizes.items[size].cores),
                                      s->spec.sizes.items[size].nodes, tl_text(tl_buffer_slice(&label)),
                                      tl_int(layouts->items[i].idle_cores), truth_of(i < kept)},
                         error);
        }
    }
    tl_buffer_free(&label);
    return ok;
}

static bool add_plan_row(const study *s, study_run run, tl_table *table, tl_error *error) {
    const tl_value *fields = run.planned.fields;
    run.record.fields[STUDY_ATTEMPT] = tl_int(1);
    tl_buffer submit = {0};
    tl_buffer command = {0};
    bool ok = study_expand_launcher(s, &run, &s->spec.launcher.submit, &submit, error) &&
              study_expand_shell(&s->spec.command, &run.values, &command, error) &&
              add_row(table,
                      (tl_value[]){text_of(run.name), fields[STUDY_CORES], fields[STUDY_NODES],
                                   fields[STUDY_LAYOUT], fields[STUDY_REPEAT], fields[STUDY_VARIABLES],
                                   text_of(study_run_folder(s, &run).text), lines_of(&submit),
                                   lines_of(command.length ? &command : &submit)},
                      error);
    tl_buffer_free(&submit);
    tl_buffer_free(&command);
    return ok;
}

bool study_add_plan_table(const study *s, tl_answer *answer, tl_error *error) {
    tl_table *table = add_table(PLAN, answer, error);
    bool ok = table;
    for (size_t i = 0; ok && i < s->runs.count; i++)
        ok = add_plan_row(s, s->runs.items[i], table, error);
    return ok;
}

bool study_add_status_table(const study *s, tl_answer *answer, tl_error *error) {
    tl_table *table = add_table(STATUS, answer, error);
    bool ok = table;
    for (size_t i = 0; ok && i < s->runs.count; i++) {
        const study_run *run = &s->runs.items[i];
        tl_value cells[TL_COUNT(status_columns)] = {text_of(run->name),
                                                    text_of(study_state_name(run->record.state))};
        memcpy(cells + 2, run->record.fields, sizeof run->record.fields);
        cells[2 + STUDY_FIELD_COUNT] = truth_of(study_has_changed(run));
        ok = add_row(table, cells, error);
    }
    return ok;
}

bool study_add_archive_table(const char *path, const study_archive_tally *tally, tl_answer *answer,
                             tl_error *error) {
    tl_table *table = add_table(ARCHIVE, answer, error);
    if (!table)
        return false;
    table->layout = TL_LAYOUT_CARD;
    return add_row(table,
                   (tl_value[]){text_of(path), tl_uint(tally->files), tl_uint(tally->left_out),
                                tl_uint(tally->bytes), tl_uint(tally->archive_bytes)},
                   error);
}
