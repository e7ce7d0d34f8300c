/* Finds the host and the file that `args` name, and whether they may hold other hashes. */
#pragma once

#include "formats/chrome/piece.h"

/* For one event, whose record starts at `brace`. */
void tl_read_places(tl_parser *parser, const char *brace, tl_event *event);
/* For the piece's rows from `first` on, which is faster. It does nothing unless they keep their `args`. */
void tl_add_places(tl_parser *parser, size_t first);
