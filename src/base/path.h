/* Paths as text. Nothing here asks the file system. */
#pragma once

#include "base/bytes.h"

/* Whether the path is the folder, or lies below it. */
static inline bool tl_path_is_within(tl_slice path, tl_slice folder) {
    while (folder.length && folder.data[folder.length - 1] == '/')
        folder.length--;
    return tl_slice_starts(path, folder) && (path.length == folder.length || path.data[folder.length] == '/');
}

/* What follows the last slash. */
static inline const char *tl_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
