/* Small files and folders. */
#pragma once

#include "base/buffer.h"

#include <dirent.h>
#include <limits.h>
#include <sys/types.h>

/* One byte longer than the system allows, so that a path that was cut is refused and not mistaken. */
typedef struct {
    char text[PATH_MAX + 1];
} study_path;

study_path study_path_of(const char *format, ...) TL_PRINTF(1);
/* Sets "cannot VERB PATH: " and errno's text. */
void study_blame_system(tl_error *error, const char *verb, const char *path);
#define study_refused(...) (study_blame_system(__VA_ARGS__), false)

bool study_exists(const char *path);
/* Adds a regular file's bytes. Sets errno on failure: EFBIG if there are more than `most`. */
bool study_read_file(const char *path, size_t most, tl_buffer *out);
/* The file appears whole or not at all, also after a crash. */
bool study_write_file(const char *path, const tl_buffer *content, mode_t mode, tl_error *error);
/* With its parents; it may exist. */
bool study_make_folder(const char *path, tl_error *error);

/* A folder's names in byte order, without . and .. */
typedef struct {
    struct dirent **entries;
    int count;
} study_listing;

/* Sets errno on failure, and then leaves the listing empty. */
bool study_list(const char *folder, study_listing *listing);
void study_listing_free(study_listing *listing);

/* The last line that is not blank, cut to a length that suits a message. */
tl_slice study_last_line(tl_slice text);
/* Adds the last few kilobytes of an open file. */
void study_read_tail(int file, tl_buffer *out);

/* FNV-1a. Records on disk hold its results, so it must never change. */
#define STUDY_HASH_START UINT64_C(0xCBF29CE484222325)
uint64_t study_hash(uint64_t hash, tl_slice bytes);
