#include "export/packer.h"

#include "base/runtime.h"
#include "export/deflate.h"

#include <stdlib.h>
#include <zstd.h>

enum { SMALLEST_OFFER = 64 << 10 };

typedef struct export_block {
    tl_task task;
    const export_packer *packer;
    tl_buffer text, packed;
    bool is_done;
    tl_error error;
} block;

static bool add_zstd_frame(tl_slice text, tl_buffer *out) {
    size_t most = ZSTD_compressBound(text.length);
    char *room = tl_buffer_room(out, most);
    size_t length = room ? ZSTD_compress(room, most, text.data, text.length, ZSTD_CLEVEL_DEFAULT) : 0;
    if (!room || ZSTD_isError(length))
        return false;
    out->length += length;
    return true;
}

/* Plain text has a ring of one block, so its helper can do the writing. */
static size_t ring_size(const export_packer *packer) {
    return packer->compression ? packer->jobs : 1;
}

static void *work(void *self) {
    block *b = self;
    const export_packer *packer = b->packer;
    tl_slice text = tl_buffer_slice(&b->text);
    b->packed.length = 0;
    if (!packer->compression)
        packer->write(packer->context, text, &b->error);
    else if (!(packer->compression == EXPORT_GZIP ? export_deflate : add_zstd_frame)(text, &b->packed))
        tl_out_of_memory(&b->error);
    b->is_done = true;
    return NULL;
}

static bool write_oldest(export_packer *packer, tl_error *error) {
    block *b = &packer->blocks[packer->written++ % ring_size(packer)];
    tl_task_finish(&b->task);
    if (!b->is_done)
        work(b);
    if (b->error.status)
        return tl_fail(error, b->error.status, "%s", b->error.message);
    return !packer->compression || packer->write(packer->context, tl_buffer_slice(&b->packed), error);
}

bool export_packer_add(export_packer *packer, tl_buffer *text, tl_error *error) {
    if (!packer->blocks && !(packer->blocks = calloc(ring_size(packer), sizeof(block))))
        return tl_out_of_memory(error);
    if (packer->added - packer->written == ring_size(packer) && !write_oldest(packer, error))
        return false;
    block *b = &packer->blocks[packer->added++ % ring_size(packer)];
    tl_buffer spare = b->text;
    b->text = *text;
    b->packer = packer;
    b->is_done = false;
    *text = spare;
    text->length = 0;
    if (packer->jobs > 1 && b->text.length >= SMALLEST_OFFER)
        tl_task_offer(&b->task, work, b);
    return true;
}

bool export_packer_drain(export_packer *packer, tl_error *error) {
    while (packer->written < packer->added)
        if (!write_oldest(packer, error))
            return false;
    return true;
}

void export_packer_free(export_packer *packer) {
    for (size_t i = 0; packer->blocks && i < ring_size(packer); i++) {
        tl_task_finish(&packer->blocks[i].task);
        tl_buffer_free(&packer->blocks[i].text);
        tl_buffer_free(&packer->blocks[i].packed);
    }
    free(packer->blocks);
}
