/* Keeps a shelf small: its dead entries go, and its small segments are merged into the new one. */
#pragma once

#include "index/shelf.h"
#include "index/writer.h"

/* Publishes what the writer holds, if anything, and then removes what that makes needless. `stamps` maps the
 * hash of each full path that the run has seen to its stamp, or to 0 if the writer has its entry. The caller
 * is the folder's only writer. `*removed` counts the entries whose traces are gone. */
bool index_publish_and_tidy(index_writer *writer, const index_shelf *shelf, const tl_map *stamps,
                            uint64_t *removed, tl_error *error);
