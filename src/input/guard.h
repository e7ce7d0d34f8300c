/* Inputs are never written to. */
#pragma once

#include "input/find.h"

/* Before any work: fails if the output is one of the given paths. */
bool tl_guard_paths(char *const *paths, size_t count, const char *output, tl_error *error);
/* Fails if the output is one of the sources, or would become part of one. Once they `are_read`, a file that
 * held nothing readable is none: it may be an earlier answer, kept beside the traces. */
bool tl_guard_sources(const tl_sources *sources, bool are_read, const char *output, tl_error *error);
