#include "export/outlet.h"

#include "base/call.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A compressed member holds about this much text, in whole lines. */
enum { BLOCK_SIZE = 1 << 20 };

static export_part *current_part(const export_outlet *outlet) {
    return &outlet->parts.items[outlet->parts.count - 1];
}

static bool write_bytes(void *self, tl_slice bytes, tl_error *error) {
    export_outlet *outlet = self;
    export_part *part = current_part(outlet);
    part->stored_bytes += bytes.length;
    if (outlet->stream < 0)
        return tl_draft_write(&part->draft, bytes, error);
    if (outlet->is_abandoned || tl_write_all(outlet->stream, bytes))
        return true;
    outlet->is_abandoned = errno == EPIPE;
    return outlet->is_abandoned || tl_write_failure(part->path, error);
}

/* NULL without memory. */
static char *path_of_part(const export_outlet *outlet, size_t number) {
    char *path;
    if (!outlet->part_size)
        return strdup(outlet->path);
    int length = asprintf(&path, "%.*s-%04zu%s", (int)outlet->stem_length, outlet->path, number,
                          outlet->path + outlet->stem_length);
    return length < 0 ? NULL : path;
}

/* Once, since each of many parts is checked against all of them. */
static bool locate_sources(export_outlet *outlet, tl_error *error) {
    outlet->sources = tl_map_make(2, sizeof(const tl_source *));
    for (size_t i = outlet->run->sources.list.count; i-- > 0;) {
        const tl_source *source = outlet->run->sources.list.items[i];
        struct stat input;
        if ((source->descriptor < 0 ? stat(source->path, &input) : fstat(source->descriptor, &input)) ||
            (S_ISDIR(input.st_mode) && !source->folder_format))
            continue;
        const tl_source **first = tl_map_put(&outlet->sources, (uint64_t[]){input.st_dev, input.st_ino});
        if (!first)
            return tl_out_of_memory(error);
        *first = source;
    }
    return true;
}

static const tl_source *source_at(const export_outlet *outlet, const struct stat *place) {
    const tl_source **source = tl_map_find(&outlet->sources, (uint64_t[]){place->st_dev, place->st_ino});
    return source ? *source : NULL;
}

static bool check_file(const export_outlet *outlet, const struct stat *file, tl_error *error) {
    const tl_source *source = S_ISREG(file->st_mode) ? source_at(outlet, file) : NULL;
    return !source || tl_fail(error, TL_ERROR_USAGE, "%s is both an input and the output", source->path);
}

/* Any file in the folder of a CTF trace is one of its streams. */
static bool check_folder(const export_outlet *outlet, const char *path, tl_error *error) {
    char *copy = strdup(path);
    if (!copy)
        return tl_out_of_memory(error);
    struct stat folder;
    const tl_source *source = stat(dirname(copy), &folder) ? NULL : source_at(outlet, &folder);
    free(copy);
    return !source || tl_fail(error, TL_ERROR_USAGE,
                              "%s would become part of the trace %s; write it elsewhere", path, source->path);
}

/* Standard output is not opened again, since that would lose its place in a file. */
static bool open_stream(export_outlet *outlet, bool is_standard, tl_error *error) {
    if (outlet->part_size)
        return tl_fail(error, TL_ERROR_USAGE, "--split makes files: name them with -o FILE");
    outlet->stream =
        is_standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(outlet->path, O_WRONLY | O_CLOEXEC);
    struct stat status;
    if (outlet->stream < 0 || fstat(outlet->stream, &status))
        return tl_write_failure(outlet->path, error);
    return check_file(outlet, &status, error);
}

/* A link is followed. */
static bool open_draft(export_outlet *outlet, export_part *part, tl_error *error) {
    struct stat status;
    bool exists = !stat(part->path, &status);
    if (exists && !S_ISREG(status.st_mode))
        return tl_fail(error, TL_ERROR_SYSTEM, "cannot write %s: it is no regular file", part->path);
    char *real = exists ? realpath(part->path, NULL) : NULL;
    const char *path = real ? real : part->path;
    bool ok = (!exists || check_file(outlet, &status, error)) && check_folder(outlet, path, error) &&
              tl_draft_open(&part->draft, path, exists ? status.st_mode & 0777 : 0666, error);
    free(real);
    return ok;
}

static bool add_part(export_outlet *outlet, tl_error *error) {
    if (!tl_array_push(&outlet->parts, (export_part){0}))
        return tl_out_of_memory(error);
    export_part *part = current_part(outlet);
    part->path = path_of_part(outlet, outlet->parts.count);
    return part->path ? outlet->stream >= 0 || open_draft(outlet, part, error) : tl_out_of_memory(error);
}

bool export_outlet_open(export_outlet *outlet, tl_error *error) {
    outlet->packer.jobs = outlet->run->jobs;
    outlet->packer.write = write_bytes;
    outlet->packer.context = outlet;
    struct stat status;
    bool is_standard = !strcmp(outlet->path, "/dev/stdout");
    bool is_stream = is_standard || (!stat(outlet->path, &status) && !S_ISREG(status.st_mode));
    return locate_sources(outlet, error) && (!is_stream || open_stream(outlet, is_standard, error)) &&
           add_part(outlet, error);
}

void export_outlet_begin(export_outlet *outlet, export_layout layout) {
    outlet->layout = layout;
    if (layout.begin)
        layout.begin(layout.context, &outlet->text);
}

static bool pass_text_on(export_outlet *outlet, tl_error *error) {
    current_part(outlet)->text_bytes += outlet->text.length;
    if (outlet->text.failed)
        return tl_out_of_memory(error);
    return tl_may_go_on(error) && export_packer_add(&outlet->packer, &outlet->text, error);
}

static bool end_part(export_outlet *outlet, tl_error *error) {
    tl_buffer_add_string(&outlet->text, outlet->layout.ending);
    bool is_passed = !outlet->text.length && !outlet->text.failed && current_part(outlet)->text_bytes;
    return (is_passed || pass_text_on(outlet, error)) && export_packer_drain(&outlet->packer, error) &&
           (outlet->stream >= 0 || tl_draft_close(&current_part(outlet)->draft, error));
}

static bool is_too_large(const export_outlet *outlet) {
    return outlet->part_size &&
           current_part(outlet)->text_bytes + outlet->text.length + strlen(outlet->layout.ending) >
               outlet->part_size;
}

bool export_outlet_add(export_outlet *outlet, const void *item, tl_error *error) {
    const export_layout *layout = &outlet->layout;
    size_t before = outlet->text.length;
    layout->add(layout->context, item, &outlet->text);
    if (is_too_large(outlet) && current_part(outlet)->items) {
        outlet->text.length = before;
        if (!end_part(outlet, error) || !add_part(outlet, error))
            return false;
        export_outlet_begin(outlet, *layout);
        layout->add(layout->context, item, &outlet->text);
    }
    current_part(outlet)->items++;
    return (outlet->text.length < BLOCK_SIZE && !outlet->text.failed) || pass_text_on(outlet, error);
}

static void add_notices(const export_outlet *outlet) {
    tl_notices *notices = &outlet->run->notices;
    for (size_t i = 0; i < outlet->parts.count; i++)
        tl_notices_add(notices, TL_NOTICE_UNKNOWN, NULL, TL_NO_OFFSET,
                       outlet->parts.items[i].text_bytes > outlet->part_size,
                       "one event alone makes a part larger than --split");
    char *next = path_of_part(outlet, outlet->parts.count + 1);
    tl_buffer message = {0};
    if (next && !access(next, F_OK))
        tl_buffer_printf(&message, "%s, and any part after it, is not of this export", next);
    tl_notices_add(notices, TL_NOTICE_AMBIGUOUS, NULL, TL_NO_OFFSET, message.length > 0,
                   tl_buffer_string(&message));
    tl_buffer_free(&message);
    free(next);
}

bool export_outlet_finish(export_outlet *outlet, tl_error *error) {
    if (!end_part(outlet, error))
        return false;
    for (size_t i = 0; outlet->stream < 0 && i < outlet->parts.count; i++)
        if (!tl_draft_publish(&outlet->parts.items[i].draft, error))
            return false;
    if (outlet->part_size)
        add_notices(outlet);
    return true;
}

void export_outlet_free(export_outlet *outlet) {
    export_packer_free(&outlet->packer);
    for (size_t i = 0; i < outlet->parts.count; i++) {
        tl_draft_free(&outlet->parts.items[i].draft);
        free(outlet->parts.items[i].path);
    }
    free(outlet->parts.items);
    tl_map_free(&outlet->sources);
    tl_buffer_free(&outlet->text);
    if (outlet->stream >= 0)
        close(outlet->stream);
}
