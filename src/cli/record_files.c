/* Each process writes STEM[.rankR].pidP[.part_N].FORMAT. If only one has written, its files lose their pid.
 */
#include "cli/record.h"
#include "record/protocol.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char **paths;
    size_t count;
    long unfinished; /* processes */
    bool has_losses;
} file_list;

#define say(...)                                                                                             \
    do {                                                                                                     \
        tl_error line;                                                                                       \
        cli_describe(&line, TL_OK, __VA_ARGS__);                                                             \
        cli_print_error(&line);                                                                              \
    } while (0)

/* What follows the name of the process; NULL if it is none of our files. */
static const char *after_process(const cli_recording *r, const char *path) {
    size_t length = strlen(r->stem);
    const char *pid = strncmp(path, r->stem, length) != 0 ? NULL : strstr(path + length, ".pid");
    return pid ? strchr(pid + 1, '.') : NULL;
}

static void add_file(file_list *files, const char *path) {
    char **paths = realloc(files->paths, (files->count + 1) * sizeof *paths);
    files->paths = paths ? paths : files->paths;
    if (paths && (paths[files->count] = strdup(path)))
        files->count++;
}

static int by_version(const void *left, const void *right) {
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

static void sort_and_drop_repeats(file_list *files) {
    if (files->count)
        qsort(files->paths, files->count, sizeof *files->paths, by_version);
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++)
        if (kept && !strcmp(files->paths[i], files->paths[kept - 1]))
            free(files->paths[i]);
        else
            files->paths[kept++] = files->paths[i];
    files->count = kept;
}

/* Also reports the losses. */
static file_list read_list(const cli_recording *r) {
    file_list files = {0};
    FILE *list = fopen(r->list, "re");
    unlink(r->list);
    char *note = NULL;
    size_t capacity = 0;
    while (list && getdelim(&note, &capacity, '\0', list) > 1) {
        files.has_losses |= *note == REC_TELLS_LOSS;
        files.unfinished += (*note == REC_TELLS_START) - (*note == REC_TELLS_END);
        if (*note == REC_TELLS_LOSS)
            say("lost: %s", note + 1);
        else if (after_process(r, note + 1) && !access(note + 1, F_OK))
            add_file(&files, note + 1);
    }
    free(note);
    if (list)
        fclose(list);
    sort_and_drop_repeats(&files);
    return files;
}

static bool are_of_one_process(const cli_recording *r, const file_list *files) {
    const char *first = files->paths[0];
    size_t length = (size_t)(after_process(r, first) - first) + 1;
    for (size_t i = 1; i < files->count; i++)
        if (strncmp(files->paths[i], first, length) != 0)
            return false;
    return true;
}

/* Under mpirun each rank may have a command of its own, so a rank stays in the name. */
static void give_final_name(const cli_recording *r, char **path, bool drops_pid) {
    const char *rest = after_process(r, *path);
    const char *cut = drops_pid ? strstr(*path + strlen(r->stem), ".pid") : rest;
    const char *ending = strrchr(rest, '.');
    char *name;
    if (asprintf(&name, "%.*s%.*s%s", (int)(cut - *path), *path, (int)(ending - rest), rest,
                 r->ending ? r->ending : ending) < 0)
        return;
    bool is_renamed = !rename(*path, name);
    free(is_renamed ? *path : name);
    if (is_renamed)
        *path = name;
}

/* As the user spelt it. */
static char *shown_name(const cli_recording *r, char *path) {
    size_t typed = r->ending ? (size_t)(r->ending - r->output) : strlen(r->output);
    return path + strlen(r->stem) - typed;
}

static void show(const cli_recording *r, const file_list *files) {
    char option[] = "--format";
    char *first_words[] = {"tracelode", "tree", option, (char *)r->format, "--"};
    enum { FIRST_WORDS = sizeof first_words / sizeof *first_words };
    char **words = calloc(FIRST_WORDS + files->count + 1, sizeof *words);
    if (!words)
        return;
    memcpy(words, first_words, sizeof first_words);
    for (size_t i = 0; i < files->count; i++)
        words[FIRST_WORDS + i] = shown_name(r, files->paths[i]);
    cli_run((int)(FIRST_WORDS + files->count), words);
    free(words);
}

void cli_record_conclude(const cli_recording *r, int fatal_signal) {
    file_list files = read_list(r);
    if (fatal_signal)
        say("%s was ended by a signal (%s)", r->program[0], strsignal(fatal_signal));
    if (files.unfinished)
        say("lost: the last moments of processes that were killed, left by _exit or exec, or still run: %ld",
            files.unfinished);
    if (!files.count && !files.has_losses && !files.unfinished)
        say("nothing was recorded: %s had no scopes, NVTX ranges or GPU work", r->program[0]);
    bool drops_pid = files.count && are_of_one_process(r, &files);
    for (size_t i = 0; i < files.count; i++)
        give_final_name(r, &files.paths[i], drops_pid);
    if (files.count && !r->is_quiet)
        show(r, &files);
    if (files.count == 1)
        say("wrote %s", shown_name(r, files.paths[0]));
    else if (files.count)
        say("wrote %zu files, %s to %s", files.count, shown_name(r, files.paths[0]),
            shown_name(r, files.paths[files.count - 1]));
    for (size_t i = 0; i < files.count; i++)
        free(files.paths[i]);
    free(files.paths);
}
