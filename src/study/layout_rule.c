/* Reads the key "layout". */
#include "study/layout.h"

static const study_range counts = {1, STUDY_MOST_CORES};
static const study_range shares = {0, 1};
static const study_range differences = {-STUDY_MOST_CORES, STUDY_MOST_CORES};
static const study_range ratios = {1.0 / STUDY_MOST_CORES, STUDY_MOST_CORES};

static void read_grid(study_document *document, study_node node, study_component *component) {
    static const char *const keys[] = {"x_multiple_of", "y_multiple_of", "x_minus_y", NULL};
    study_mapping(document, node, "grid", keys);
    component->is_grid = node != NULL;
    study_read_whole(document, node, "x_multiple_of", counts, &component->x_multiple_of);
    study_read_whole(document, node, "y_multiple_of", counts, &component->y_multiple_of);
    study_read_range(document, node, "x_minus_y", differences, &component->x_minus_y);
}

static void read_ratio(study_document *document, study_node node, const study_layout_rule *rule,
                       study_component *component) {
    static const char *const keys[] = {"to", "within", "ideal", NULL};
    study_mapping(document, node, "ratio", keys);
    const char *other = study_text_of(document, study_member(document, node, "to"), "to");
    for (size_t i = 0; i < rule->count; i++)
        if (!strcmp(other, rule->components[i].name))
            component->ratio_to = (int64_t)i;
    if (node && component->ratio_to < 0)
        study_fault(document, node, "ratio needs 'to', with the name of a component that is listed earlier");
    study_read_range(document, node, "within", ratios, &component->ratio);
    study_read_number(document, node, "ideal", ratios, &component->ideal_ratio);
}

static void add_component(study_document *document, study_node key, study_node node,
                          study_layout_rule *rule) {
    static const char *const keys[] = {"cores",  "share", "divides", "multiple_of",
                                       "fewest", "grid",  "ratio",   NULL};
    study_component component = {.name = study_name_of(document, key),
                                 .cores = counts,
                                 .share = shares,
                                 .multiple_of = 1,
                                 .x_multiple_of = 1,
                                 .y_multiple_of = 1,
                                 .x_minus_y = differences,
                                 .ratio_to = -1,
                                 .ratio = ratios};
    study_mapping(document, node, "a component", keys);
    study_read_range(document, node, "cores", counts, &component.cores);
    study_read_range(document, node, "share", shares, &component.share);
    study_read_whole(document, node, "divides", counts, &component.divides);
    study_read_whole(document, node, "multiple_of", counts, &component.multiple_of);
    study_read_switch(document, node, "fewest", &component.takes_fewest);
    read_grid(document, study_member(document, node, "grid"), &component);
    read_ratio(document, study_member(document, node, "ratio"), rule, &component);
    rule->components[rule->count++] = component;
}

void study_read_layout_rule(study_document *document, study_node node, study_layout_rule *rule) {
    static const char *const keys[] = {"components", "max_idle_share", "keep", NULL};
    study_mapping(document, node, "layout", keys);
    study_read_number(document, node, "max_idle_share", shares, &rule->max_idle_share);
    study_read_whole(document, node, "keep", counts, &rule->keep);
    study_node components = study_member(document, node, "components");
    size_t count = study_mapping(document, components, "components", NULL);
    if (node && (!count || count > STUDY_MOST_COMPONENTS))
        study_fault(document, node, "layout needs from 1 to %d 'components'", STUDY_MOST_COMPONENTS);
    for (size_t i = 0; i < count && !document->failed; i++)
        add_component(document, study_key_at(document, components, i),
                      study_value_at(document, components, i), rule);
}
