/* Splits of a job's cores between the components of a coupled model. */
#pragma once

#include "study/document.h"

enum { STUDY_MOST_COMPONENTS = 8, STUDY_MOST_CORES = 100000000 };

typedef struct {
    const char *name;
    study_range cores, share;
    int64_t divides; /* 0 for anything */
    int64_t multiple_of;
    bool takes_fewest;
    bool is_grid;
    int64_t x_multiple_of, y_multiple_of;
    study_range x_minus_y;
    int64_t ratio_to; /* the index of an earlier component, or -1 */
    study_range ratio;
    double ideal_ratio; /* 0 for none */
} study_component;

typedef struct {
    study_component components[STUDY_MOST_COMPONENTS];
    size_t count; /* 0 if the study has no layouts */
    double max_idle_share;
    int64_t keep; /* 0 for all */
} study_layout_rule;

/* A component that is no grid has y = 1. */
typedef struct {
    int64_t x, y;
} study_grid;

typedef struct {
    study_grid grids[STUDY_MOST_COMPONENTS];
    int64_t idle_cores;
    double ratio_error;
    int64_t skew; /* the sum of |x - y| over grids */
} study_layout;

typedef TL_ARRAY(study_layout) study_layouts;

void study_read_layout_rule(study_document *document, study_node node, study_layout_rule *rule);
/* All valid ones, best first: by idle cores, then distance from the ideal ratios, then squareness. */
bool study_find_layouts(const study_layout_rule *rule, int64_t cores, study_layouts *layouts,
                        tl_error *error);
/* As "atm=16x13 ice=12". */
void study_add_layout_label(tl_buffer *out, const study_layout_rule *rule, const study_layout *layout);
