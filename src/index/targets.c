#include "index/targets.h"

#include "base/call.h"
#include "base/dictionary.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* Each takes two descriptors. Paths in more folders than this share the index of the one above them all. */
enum { MOST_TARGETS = 64, LOCK_POLL_US = 20000 };

static bool find_homes(index_targets *t, char *const *paths, size_t count, tl_dictionary *homes,
                       tl_error *error) {
    tl_buffer home = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = index_home_of(paths[i], &home) ||
             tl_fail(error, TL_ERROR_INPUT, "%s: %s", paths[i], strerror(errno));
        t->of_paths[i] = ok ? tl_dictionary_add(homes, tl_buffer_slice(&home), 0) : 0;
        ok = ok && (t->of_paths[i] != TL_NO_WORD || tl_out_of_memory(error));
    }
    tl_buffer_free(&home);
    return ok;
}

static bool add_target(index_targets *t, const char *folder, tl_slice home, tl_error *error) {
    if (!tl_array_reserve(&t->list, t->list.count + 1))
        return tl_out_of_memory(error);
    index_target *target = &t->list.items[t->list.count++];
    *target = (index_target){realpath(folder, NULL), strndup(home.data, home.length), -1};
    return (target->folder && target->home) || tl_out_of_memory(error);
}

static bool add_given(index_targets *t, const char *folder, tl_error *error) {
    return index_make_folder(folder)
               ? add_target(t, folder, TL_LITERAL("/"), error)
               : tl_fail(error, TL_ERROR_SYSTEM, "cannot keep an index in %s: %s", folder, strerror(errno));
}

static bool add_usual(index_targets *t, tl_slice home, tl_error *error) {
    tl_buffer text = {0};
    tl_buffer folder = {0};
    tl_buffer_add(&text, home);
    index_folder_beside(home, &folder);
    bool ok = index_may_write_in(tl_buffer_string(&text)) && index_make_folder(tl_buffer_string(&folder)) &&
              index_is_trusted(folder.data, home);
    if (!ok && index_cache(&text)) {
        index_folder_in_cache(tl_buffer_string(&text), home, &folder);
        ok = index_make_folder(tl_buffer_string(&folder));
    }
    ok = ok ? add_target(t, folder.data, home, error)
            : tl_fail(
                  error, TL_ERROR_SYSTEM,
                  "cannot keep an index in %.*s, nor in the user's cache: %s\nGive a folder with --index-dir",
                  (int)home.length, home.data, strerror(errno));
    tl_buffer_free(&text);
    tl_buffer_free(&folder);
    return ok;
}

static bool add_all_usual(index_targets *t, char *const *paths, size_t count, tl_error *error) {
    tl_dictionary homes = {0};
    bool ok = find_homes(t, paths, count, &homes, error);
    if (ok && homes.words.count > MOST_TARGETS) {
        tl_slice common = tl_dictionary_text(&homes, 0);
        for (size_t i = 1; i < homes.words.count; i++)
            while (!tl_path_is_within(tl_dictionary_text(&homes, i), common))
                common = index_parent(common);
        memset(t->of_paths, 0, count * sizeof *t->of_paths);
        ok = add_usual(t, common, error);
    }
    for (size_t i = 0; ok && homes.words.count <= MOST_TARGETS && i < homes.words.count; i++)
        ok = add_usual(t, tl_dictionary_text(&homes, i), error);
    tl_dictionary_free(&homes);
    return ok;
}

/* False only if another writer holds one. On a file system without locks, writers may do work twice. */
static bool try_locks(const index_targets *t, int operation) {
    for (size_t i = 0; i < t->list.count; i++)
        if (flock(t->list.items[i].lock, operation | LOCK_NB) && errno == EWOULDBLOCK)
            return false;
    return true;
}

bool index_targets_open(index_targets *t, char *const *paths, size_t count, const char *given_folder,
                        bool share, tl_error *error) {
    *t = (index_targets){.of_paths = calloc(count + 1, sizeof *t->of_paths)};
    if (!t->of_paths)
        return tl_out_of_memory(error);
    if (given_folder ? !add_given(t, given_folder, error) : !add_all_usual(t, paths, count, error))
        return false;
    for (size_t i = 0; i < t->list.count; i++)
        t->list.items[i].lock = open(t->list.items[i].folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Nothing is held while waiting, so two writers cannot block each other. */
    while (!try_locks(t, share ? LOCK_SH : LOCK_EX)) {
        try_locks(t, LOCK_UN);
        usleep(LOCK_POLL_US + (useconds_t)getpid() % 1000);
        if (!tl_may_go_on(error))
            return false;
    }
    return true;
}

void index_targets_close(index_targets *t) {
    for (size_t i = 0; i < t->list.count; i++) {
        if (t->list.items[i].lock >= 0)
            close(t->list.items[i].lock);
        free(t->list.items[i].folder);
        free(t->list.items[i].home);
    }
    free(t->list.items);
    free(t->of_paths);
}
