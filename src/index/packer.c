/* Cuts gathered rows into blocks by their times. Within a block they keep the order in which they came,
 * where neighbours are most alike. */
#include "index/block_maker.h"

#include <stdlib.h>

enum { MOST_BLOCKS = 16, SAMPLES_PER_BLOCK = 32, MOST_EXTRA = 48 << 20, BYTES_PER_ROW = 16 };

struct index_packer {
    index_rows rows;
    size_t block_rows, most_extra;
    index_block_maker maker;
    TL_ARRAY(uint8_t) slices;
    TL_ARRAY(uint32_t) order;
};

index_packer *index_packer_new(index_writer *writer, size_t memory, size_t chunk_size) {
    index_packer *p = calloc(1, sizeof *p);
    if (!p)
        return NULL;
    size_t rows = memory / 2 / (INDEX_COLUMNS * sizeof(int64_t));
    p->block_rows = TL_MIN(TL_MAX(chunk_size / BYTES_PER_ROW, 1), INDEX_BLOCK_ROWS);
    p->rows.capacity = TL_MIN(TL_MAX(rows, 1), MOST_BLOCKS * p->block_rows);
    p->most_extra = TL_MIN(memory / 2, MOST_EXTRA);
    p->maker.writer = writer;
    return p;
}

void index_packer_free(index_packer *p) {
    if (!p)
        return;
    index_rows_free(&p->rows);
    index_block_maker_free(&p->maker);
    free(p->slices.items);
    free(p->order.items);
    free(p);
}

static int by_time(const void *left, const void *right) {
    return TL_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* Slice i is from bounds[i] up to bounds[i + 1]. */
static void choose_bounds(const index_rows *rows, size_t slices, int64_t *bounds) {
    int64_t samples[MOST_BLOCKS * SAMPLES_PER_BLOCK];
    size_t count = slices > 1 ? slices * SAMPLES_PER_BLOCK : 0;
    for (size_t i = 0; i < count; i++)
        samples[i] = rows->columns[INDEX_TS][i * rows->count / count];
    qsort(samples, count, sizeof *samples, by_time);
    for (size_t i = 0; i < MOST_BLOCKS; i++)
        bounds[i] = !i ? INT64_MIN : i < slices ? samples[i * SAMPLES_PER_BLOCK] : INT64_MAX;
}

/* Fills `order`, and leaves each slice's end in `ends`. */
static void order_by_slice(index_packer *p, size_t *ends) {
    const index_rows *rows = &p->rows;
    int64_t bounds[MOST_BLOCKS];
    choose_bounds(rows, (rows->count + p->block_rows - 1) / p->block_rows, bounds);
    size_t sizes[MOST_BLOCKS] = {0};
    size_t slice = 0;
    for (size_t row = 0; row < rows->count; row++) {
        int64_t ts = rows->columns[INDEX_TS][row];
        if (ts < bounds[slice] || (slice + 1 < MOST_BLOCKS && ts >= bounds[slice + 1])) {
            slice = 0;
            for (size_t step = MOST_BLOCKS / 2; step; step /= 2)
                slice += bounds[slice + step] <= ts ? step : 0;
        }
        p->slices.items[row] = (uint8_t)slice;
        sizes[slice]++;
    }
    for (size_t i = 0; i < MOST_BLOCKS; i++)
        ends[i] = i ? ends[i - 1] + sizes[i - 1] : 0;
    for (size_t row = 0; row < rows->count; row++)
        p->order.items[ends[p->slices.items[row]]++] = (uint32_t)row;
}

bool index_packer_flush(index_packer *p, tl_error *error) {
    if (!p->rows.count)
        return true;
    if (!tl_array_reserve(&p->slices, p->rows.count) || !tl_array_reserve(&p->order, p->rows.count))
        return tl_out_of_memory(error);
    size_t ends[MOST_BLOCKS];
    order_by_slice(p, ends);
    /* Many events at one time make a slice too large for one block. */
    for (size_t slice = 0, first = 0; slice < MOST_BLOCKS; slice++)
        for (size_t count; first < ends[slice]; first += count) {
            count = ends[slice] - first > 2 * p->block_rows ? p->block_rows : ends[slice] - first;
            if (!index_make_block(&p->maker, &p->rows, p->order.items + first, count, error))
                return false;
        }
    index_rows_clear(&p->rows);
    return true;
}

bool index_packer_add(index_packer *p, const tl_batch *batch, tl_error *error) {
    for (size_t next = 0; next < batch->count;) {
        bool is_full = p->rows.count == p->rows.capacity || index_rows_extra(&p->rows) > p->most_extra;
        if ((is_full || p->rows.source != batch->source) && !index_packer_flush(p, error))
            return false;
        if (!index_rows_add(&p->rows, batch, &next))
            return tl_out_of_memory(error);
    }
    return true;
}
