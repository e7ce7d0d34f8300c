#include "index/shelf.h"

#include "input/find.h"

#include <dirent.h>
#include <stdlib.h>

static int is_segment(const struct dirent *entry) {
    return tl_index_file_kind(entry->d_name) == TL_INDEX_SEGMENT;
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void close_segments(index_shelf *shelf) {
    while (shelf->segments.count)
        index_segment_free(shelf->segments.items[--shelf->segments.count]);
}

static bool open_segments(index_shelf *shelf, size_t *spare_files, bool *is_whole) {
    struct dirent **names = NULL;
    int count = scandir(shelf->folder, &names, is_segment, by_name);
    tl_buffer path = {0};
    bool ok = count <= 0 || tl_array_reserve(&shelf->segments, (size_t)count);
    *is_whole = true;
    for (int i = 0; i < count; i++) {
        path.length = 0;
        tl_buffer_printf(&path, "%s/%s", shelf->folder, names[i]->d_name);
        index_segment *segment = ok && !path.failed ? index_segment_open(path.data, *spare_files) : NULL;
        ok = segment;
        if (segment) {
            shelf->segments.items[shelf->segments.count++] = segment;
            *spare_files -= segment->file >= 0;
            *is_whole &= segment->health != INDEX_GONE;
        }
        free(names[i]);
    }
    free(names);
    tl_buffer_free(&path);
    return ok;
}

bool index_shelf_open(index_shelf *shelf, const char *folder, tl_slice home, size_t *spare_files) {
    enum { TRIES = 3 };
    *shelf = (index_shelf){strdup(folder), strndup(home.data, home.length)};
    bool ok = shelf->folder && shelf->home;
    bool is_whole = false;
    /* A segment that goes while we look has been merged into a newer one. */
    for (int try = 0; ok && !is_whole && try < TRIES; try++) {
        close_segments(shelf);
        ok = open_segments(shelf, spare_files, &is_whole);
    }
    return ok;
}

void index_shelf_free(index_shelf *shelf) {
    close_segments(shelf);
    free(shelf->segments.items);
    free(shelf->folder);
    free(shelf->home);
}

tl_slice index_shelf_path(const index_shelf *shelf, tl_slice full_path) {
    return tl_slice_from(full_path, TL_MIN(full_path.length, strlen(shelf->home) + (shelf->home[1] != 0)));
}

void index_entry_path(const index_shelf *shelf, const index_entry *entry, tl_buffer *out) {
    out->length = 0;
    tl_buffer_printf(out, "%s%s", shelf->home, entry->path.length && shelf->home[1] ? "/" : "");
    tl_buffer_add(out, entry->path);
}
