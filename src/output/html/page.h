/* The parts of the "html" format. All text from a trace goes through tl_html_text. */
#pragma once

#include "model/cells.h"
#include "output/human.h"

/* Made by cmake/Embed.cmake. */
typedef struct {
    const char *text;
    const char *hash; /* SHA-256, in base 64 */
} tl_embedded;

extern const tl_embedded tl_page_style, tl_page_script;

enum {
    TL_HTML_NAME = 400,      /* bytes that a name keeps */
    TL_HTML_SENTENCE = 2000, /* and a sentence */
};

/* Escaped for an element or a quoted attribute. Beyond `most` bytes it loses its middle. */
void tl_html_text(tl_writer *writer, tl_slice text, size_t most);
/* A cell as people read it. */
void tl_html_value(tl_writer *writer, const tl_table *table, tl_value value, size_t column);
/* Whether the open section may grow. What is written after a true answer must be small. */
bool tl_html_has_room(const tl_writer *writer);

/* ---- tables.c ---- */

void tl_html_sentences(tl_writer *writer, const tl_table *table);
void tl_html_card(tl_writer *writer, const tl_table *table);
void tl_html_begin_grid(tl_writer *writer, const tl_table *table);
void tl_html_grid_row(tl_writer *writer, const tl_table *table, const tl_value *row);

/* ---- flame.c ---- */

/* For a call tree: a flame graph and a grid of its heaviest regions. The grid is left open. */
void tl_html_tree(tl_writer *writer, const tl_table *table);
