#include "analyses/analysis.h"
#include "base/text.h"

#include <stdlib.h>

static const tl_analysis *const analyses[] = {&tl_overview, &tl_stats, &tl_top, &tl_events, &tl_tree};

const tl_command *tl_command_at(size_t index) {
    return index < TL_COUNT(analyses) ? &analyses[index]->command : NULL;
}

const tl_analysis *tl_analysis_find(const char *name, tl_error *error) {
    tl_speller speller = {.word = tl_slice_of(name)};
    for (size_t i = 0; i < TL_COUNT(analyses); i++) {
        if (!strcmp(name, analyses[i]->command.name))
            return analyses[i];
        tl_speller_offer(&speller, analyses[i]->command.name);
    }
    tl_error_set(error, TL_ERROR_USAGE, "there is no command '%s'%s", name, tl_speller_hint(&speller, ""));
    return NULL;
}

const tl_command *tl_command_find(const char *name, tl_error *error) {
    const tl_analysis *analysis = tl_analysis_find(name, error);
    return analysis ? &analysis->command : NULL;
}

tl_table *tl_answer_add(tl_answer *answer, tl_table *table, tl_error *error) {
    if (table && tl_array_push(&answer->tables, table))
        return table;
    tl_table_free(table);
    tl_out_of_memory(error);
    return NULL;
}

void tl_answer_free(tl_answer *answer) {
    for (size_t i = 0; i < answer->tables.count; i++)
        tl_table_free(answer->tables.items[i]);
    free(answer->tables.items);
    if (answer->pages)
        answer->free_pages(answer->pages);
}
