#include "input/cut.h"

#include "base/call.h"

enum { LONGEST_MAGIC = 4, TRIED_BYTES = 64 << 10 };

struct tl_packing {
    const char *magic;
    tl_stream *(*open)(tl_stream *inner);
};

static const tl_packing none = {""};
static const tl_packing packings[] = {{TL_GZIP_MAGIC, tl_gzip_open}, {TL_ZSTD_MAGIC, tl_zstd_open}};

const tl_packing *tl_packing_of(const tl_stream *plain) {
    uint64_t size;
    if (tl_file_size(plain, &size))
        return &none;
    char bytes[LONGEST_MAGIC];
    if (!plain->inner || !tl_file_size(plain->inner, &size))
        return NULL;
    tl_slice head = {bytes, tl_file_read_at(plain->inner, bytes, sizeof bytes, 0)};
    for (size_t i = 0; i < TL_COUNT(packings); i++)
        if (tl_slice_starts(head, tl_slice_of(packings[i].magic)))
            return &packings[i];
    return NULL;
}

tl_stream *tl_open_between(tl_source *source, const tl_packing *packing, uint64_t begin, uint64_t end,
                           _Atomic uint64_t *bytes_read) {
    tl_stream *file = tl_file_open(source, bytes_read);
    if (!file)
        return NULL;
    tl_file_narrow(file, begin, end);
    return packing->open ? packing->open(file) : file;
}

/* Compressed data holds the magic by chance, about once in 16 MiB. What follows then does not decode. */
static bool decodes_from(tl_source *scratch, const tl_packing *packing, uint64_t cut) {
    _Atomic uint64_t bytes_read = 0;
    tl_stream *stream = tl_open_between(scratch, packing, cut, scratch->size, &bytes_read);
    bool decodes =
        stream && tl_stream_peek(stream, TRIED_BYTES).length && !scratch->reading.notices.list.count;
    tl_stream_close(stream);
    tl_source_reset(scratch);
    return decodes;
}

static bool search(tl_stream *file, const tl_packing *packing, uint64_t *cut, uint64_t end) {
    size_t length = strlen(packing->magic);
    while (*cut < end && tl_may_go_on(&(tl_error){0})) {
        tl_slice bytes = tl_stream_peek(file, length);
        if (bytes.length < length)
            break;
        const char *magic = memmem(bytes.data, bytes.length, packing->magic, length);
        if (magic == bytes.data && decodes_from(file->source, packing, *cut))
            return true;
        size_t step = magic ? TL_MAX((size_t)(magic - bytes.data), 1) : bytes.length - length + 1;
        tl_stream_skip(file, step);
        *cut += step;
    }
    return false;
}

bool tl_find_cut(const tl_source *source, const tl_packing *packing, uint64_t *cut, uint64_t end) {
    if (packing == &none || !*cut)
        return true;
    _Atomic uint64_t bytes_read = 0;
    tl_source *scratch = tl_source_double(source);
    tl_stream *file = scratch ? tl_open_between(scratch, &none, *cut, source->size, &bytes_read) : NULL;
    bool found = file && search(file, packing, cut, end);
    tl_stream_close(file);
    tl_source_free(scratch);
    return found;
}
