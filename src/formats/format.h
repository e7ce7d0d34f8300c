/* What a format gives the scan.
 *
 * A source is read in chunks, and one thread takes each chunk through four steps. Two of them see a
 * source's chunks one at a time and in order, and should be light; the other two run side by side. */
#pragma once

#include "input/stream.h"
#include "model/events.h"

typedef struct {
    tl_pool *pool;
    tl_needs needs;
    size_t chunk_size; /* bytes, as a guide */
    bool thorough;     /* look for damage also in what was not asked for */
} tl_read_plan;

/* Takes a batch, and may change it. */
typedef struct {
    bool (*take)(void *context, tl_batch *batch, tl_error *error);
    void *context;
} tl_sink;

/* A reader is one source's state, and a decoder is one thread's, holding the chunk in hand. */
typedef struct {
    /* NULL on failure, and also, with the error left at TL_OK, when the content is not of this format. */
    void *(*open)(const tl_read_plan *plan, tl_stream *stream, tl_error *error);
    /* Writes what was found to the source's `reading`, and frees the reader. */
    void (*close)(void *reader);
    void *(*new_decoder)(const tl_read_plan *plan);
    void (*free_decoder)(void *decoder);

    /* In order: claims the next chunk, and says whether it is the last. */
    bool (*take)(void *reader, void *decoder, bool *last, tl_error *error);
    bool (*decode)(void *reader, void *decoder, tl_error *error);
    /* In order: settles what crosses from chunk to chunk. */
    bool (*stitch)(void *reader, void *decoder, tl_error *error);
    bool (*deliver)(void *reader, void *decoder, const tl_sink *sink, tl_error *error);
} tl_format;

enum { TL_FORMAT_COUNT = 1 };

extern const tl_format *const tl_formats[TL_FORMAT_COUNT];

/* What content of no known format looks like, as in "it is ...". */
const char *tl_describe_content(tl_slice head);
