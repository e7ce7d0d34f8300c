/* tar and zip archives, read in one pass without unpacking. */
#pragma once

#include "input/stream.h"

typedef struct tl_archive tl_archive;

bool tl_is_archive(tl_stream *stream);
/* Takes over the stream. NULL without memory. */
tl_archive *tl_archive_open(tl_stream *stream);
/* The next regular file, or NULL. The one before must have been closed or loaded. */
tl_stream *tl_archive_next(tl_archive *archive);
void tl_archive_close(tl_archive *archive);
