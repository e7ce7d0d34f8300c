/* Places from which a file can be read without what precedes them: any byte of a plain file, a member of
 * gzip, or a frame of zstd. */
#pragma once

#include "input/stream.h"

typedef struct tl_packing tl_packing;

/* Of the file under an unwrapped stream. NULL if it can be read only from its start. */
const tl_packing *tl_packing_of(const tl_stream *plain);
/* The first such place from `*cut` on, and before `end`. It is only likely to be one: it is sure once what
 * precedes it has been read without a notice. */
bool tl_find_cut(const tl_source *source, const tl_packing *packing, uint64_t *cut, uint64_t end);
/* The plain bytes between two cuts. NULL on failure. */
tl_stream *tl_open_between(tl_source *source, const tl_packing *packing, uint64_t begin, uint64_t end,
                           _Atomic uint64_t *bytes_read);
