/* What a source's earlier records mean for its later ones. Pieces pass through it in file order. */
#pragma once

#include "formats/chrome/pairing.h"
#include "formats/dftracer/process.h"

typedef struct {
    tl_source *source;
    tl_pairing pairing;
    tl_dftracer dftracer;
    tl_map hosts; /* pid -> tl_string_id, from the "process_host" records that an export writes */
    bool has_rows;
} tl_context;

tl_context tl_context_make(tl_source *source, tl_pool *pool);
/* Reports to the source, and frees. */
void tl_context_close(tl_context *context);
/* Uses up the piece's marks, and completes its rows. False without memory. */
bool tl_context_apply(tl_context *context, tl_parser *parser, tl_piece *piece, bool is_last);
