/* What the verbs answer with. */
#pragma once

#include "analyses/analysis.h"
#include "study/study.h"

const tl_schema *study_schema(const tl_analysis *analysis, size_t index);
/* The layouts that get runs, or all valid ones. */
bool study_add_layouts_table(const study *s, bool lists_all, tl_answer *answer, tl_error *error);
bool study_add_plan_table(const study *s, tl_answer *answer, tl_error *error);
bool study_add_status_table(const study *s, tl_answer *answer, tl_error *error);
bool study_add_archive_table(const char *path, const study_archive_tally *tally, tl_answer *answer,
                             tl_error *error);
