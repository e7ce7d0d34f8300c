/* An analysis turns a run into an answer. Each is one file, and one row in analyses.c. */
#pragma once

#include "query/fold.h"

/* Finished tables, and then perhaps pages that are made as they are read. */
typedef struct {
    TL_ARRAY(tl_table *) tables;
    void *pages;
    /* Sets *page to NULL after the last. `pages` keeps owning it. */
    bool (*next_page)(void *pages, const tl_table **page, tl_error *error);
    void (*free_pages)(void *pages);
} tl_answer;

typedef struct {
    tl_command command;
    bool (*answer)(tl_run *run, tl_answer *answer, tl_error *error);
} tl_analysis;

extern const tl_analysis tl_stats, tl_top, tl_events, tl_tree, tl_overview;

const tl_analysis *tl_analysis_find(const char *name, tl_error *error);
/* Takes over a table, which may be the NULL of a failed allocation, and returns it; NULL on failure. */
tl_table *tl_answer_add(tl_answer *answer, tl_table *table, tl_error *error);
void tl_answer_free(tl_answer *answer);
