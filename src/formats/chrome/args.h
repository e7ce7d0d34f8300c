/* The last step before a batch is handed over: from each row's raw arguments to what was asked of them. */
#pragma once

#include "formats/chrome/piece.h"

/* Replaces `out` with compact, valid JSON. Text that cannot be parsed gives false, and is still shown. */
bool tl_normalise_args(tl_json_decoder *json, tl_slice raw, tl_buffer *out);
/* False if memory ran out, here or while the piece was decoded. */
bool tl_read_args(const tl_read_plan *plan, tl_parser *parser, tl_piece *piece);
