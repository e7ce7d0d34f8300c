#include "query/sorter.h"

#include "base/call.h"
#include "base/system.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    AHEAD = 16,
    CACHE_LINE = 64,
    WRITE_SIZE = 256 << 10,
    SMALLEST_READ = 4 << 10,
    LARGEST_READ = 256 << 10,
    SMALL_LIMIT_MEMORY = 4 << 20,
    RECORDS_BETWEEN_POLLS = 1 << 14
};

/* Records lie end to end, each after a header, in memory as on disk. */
typedef struct {
    tl_sort_key key;
    uint64_t size; /* a multiple of 8 */
} header;

/* Sorted records: in memory through `entries`, or a range of a file through `bytes`. */
typedef struct {
    tl_buffer bytes;
    TL_ARRAY(tl_sort_entry) entries; /* their places are offsets in `bytes` */
    size_t next;                     /* an entry, or an offset in `bytes` */
    bool on_disk;
    int file;
    uint64_t offset, end;
    const header *current;
} run;

struct tl_sorter {
    tl_sort_order order;
    run filling;
    TL_ARRAY(run) runs;
    TL_ARRAY(tl_sort_entry) heap; /* while reading: the unfinished runs, by their current records */
    TL_ARRAY(int) files;
    uint64_t file_size; /* of the first file, to which this sorter spills */
    tl_sort_key cutoff;
    bool is_reading;
    uint64_t records_read;
};

tl_sorter *tl_sorter_new(const tl_sort_order *order) {
    tl_sorter *sorter = calloc(1, sizeof *sorter);
    if (sorter)
        *sorter = (tl_sorter){.order = *order, .cutoff = {UINT64_MAX, UINT64_MAX}};
    return sorter;
}

static void free_run(run *r) {
    tl_buffer_free(&r->bytes);
    free(r->entries.items);
    *r = (run){0};
}

void tl_sorter_free(tl_sorter *sorter) {
    if (!sorter)
        return;
    free_run(&sorter->filling);
    for (size_t i = 0; i < sorter->runs.count; i++)
        free_run(&sorter->runs.items[i]);
    for (size_t i = 0; i < sorter->files.count; i++)
        close(sorter->files.items[i]);
    free(sorter->runs.items);
    free(sorter->heap.items);
    free(sorter->files.items);
    free(sorter);
}

static const header *header_at(const run *r, size_t offset) {
    return (const void *)(r->bytes.data + offset);
}

/* Of a run in memory. Sorted records lie anywhere, so a later one is fetched meanwhile. */
static const header *record_at(const run *r, size_t index) {
    if (index + AHEAD < r->entries.count) {
        const char *later = r->bytes.data + r->entries.items[index + AHEAD].place;
        __builtin_prefetch(later);
        __builtin_prefetch(later + CACHE_LINE);
    }
    return header_at(r, r->entries.items[index].place);
}

static tl_slice whole_record(const header *h) {
    return (tl_slice){(const char *)h, sizeof *h + h->size};
}

static int break_tie(const tl_sorter *sorter, const header *a, const header *b) {
    return sorter->order.compare ? sorter->order.compare(a + 1, b + 1, sorter->order.context) : 0;
}

static int break_tie_in_filling(size_t left, size_t right, const void *context) {
    const tl_sorter *sorter = context;
    return break_tie(sorter, header_at(&sorter->filling, left), header_at(&sorter->filling, right));
}

static bool sort_filling(tl_sorter *sorter, tl_error *error) {
    run *r = &sorter->filling;
    tl_sorting sorting = {malloc((r->entries.count + 1) * sizeof(tl_sort_entry)), break_tie_in_filling,
                          sorter, error};
    if (!sorting.spare)
        return tl_out_of_memory(error);
    bool is_sorted = tl_sort_entries(&sorting, r->entries.items, r->entries.count);
    free(sorting.spare);
    if (!is_sorted)
        return false;
    if (sorter->order.limit && r->entries.count >= sorter->order.limit) {
        r->entries.count = sorter->order.limit;
        sorter->cutoff = r->entries.items[r->entries.count - 1].key;
    }
    return true;
}

static bool open_file(tl_sorter *sorter, tl_error *error) {
    if (!tl_array_reserve(&sorter->files, 1))
        return tl_out_of_memory(error);
    sorter->files.items[0] = tl_temporary_file(error);
    sorter->files.count = sorter->files.items[0] >= 0;
    return sorter->files.count;
}

static bool spill(tl_sorter *sorter, tl_error *error) {
    if (!sorter->files.count && !open_file(sorter, error))
        return false;
    run *r = &sorter->filling;
    run spilled = {.on_disk = true, .file = sorter->files.items[0], .offset = sorter->file_size};
    tl_buffer out = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < r->entries.count; i++) {
        tl_buffer_add(&out, whole_record(record_at(r, i)));
        if (out.length < WRITE_SIZE && i + 1 < r->entries.count)
            continue;
        ok = out.failed ? tl_out_of_memory(error)
                        : tl_temporary_write(spilled.file, tl_buffer_slice(&out), error);
        sorter->file_size += out.length;
        out.length = 0;
    }
    tl_buffer_free(&out);
    r->entries.count = r->bytes.length = 0;
    spilled.end = sorter->file_size;
    return ok && (tl_array_push(&sorter->runs, spilled) || tl_out_of_memory(error));
}

/* Drops the bytes of records that the limit has cut. */
static bool compact(run *r, tl_error *error) {
    tl_buffer kept = {0};
    for (size_t i = 0; i < r->entries.count; i++) {
        const header *h = header_at(r, r->entries.items[i].place);
        r->entries.items[i].place = kept.length;
        tl_buffer_add(&kept, whole_record(h));
    }
    tl_buffer_free(&r->bytes);
    r->bytes = kept;
    return !kept.failed || tl_out_of_memory(error);
}

static bool make_room(tl_sorter *sorter, tl_error *error) {
    run *r = &sorter->filling;
    size_t used = r->bytes.length + r->entries.count * sizeof(tl_sort_entry) * 2;
    if (sorter->order.limit && r->entries.count / 4 > sorter->order.limit && used > SMALL_LIMIT_MEMORY)
        return sort_filling(sorter, error) && compact(r, error);
    return used < sorter->order.memory || (sort_filling(sorter, error) && spill(sorter, error));
}

bool tl_sorter_wants(const tl_sorter *sorter, tl_sort_key key) {
    return tl_sort_key_compare(key, sorter->cutoff) <= 0;
}

void *tl_sorter_add(tl_sorter *sorter, tl_sort_key key, size_t size, tl_error *error) {
    if (!make_room(sorter, error))
        return NULL;
    run *r = &sorter->filling;
    size = (size + 7) / 8 * 8;
    header *h = (void *)tl_buffer_room(&r->bytes, sizeof *h + size);
    if (!h || !tl_array_push(&r->entries, (tl_sort_entry){key, r->bytes.length})) {
        tl_out_of_memory(error);
        return NULL;
    }
    memset((char *)h + sizeof *h + size - 8, 0, 8); /* the padding goes to disk too */
    *h = (header){key, size};
    r->bytes.length += sizeof *h + size;
    return h + 1;
}

static bool close_filling(tl_sorter *sorter, tl_error *error) {
    if (!sort_filling(sorter, error) ||
        !(tl_array_push(&sorter->runs, sorter->filling) || tl_out_of_memory(error)))
        return false;
    sorter->filling = (run){0};
    return true;
}

bool tl_sorter_join(tl_sorter *into, tl_sorter *from, tl_error *error) {
    if (!close_filling(from, error))
        return false;
    if (!tl_array_reserve(&into->runs, into->runs.count + from->runs.count) ||
        !tl_array_reserve(&into->files, into->files.count + from->files.count))
        return tl_out_of_memory(error);
    while (from->runs.count)
        into->runs.items[into->runs.count++] = from->runs.items[--from->runs.count];
    while (from->files.count)
        into->files.items[into->files.count++] = from->files.items[--from->files.count];
    return true;
}

/* Makes sure that `needed` bytes from `next` on are in memory. */
static bool read_ahead(const tl_sorter *sorter, run *r, size_t needed, tl_error *error) {
    if (r->bytes.length - r->next >= needed)
        return true;
    tl_buffer_drop(&r->bytes, r->next);
    r->next = 0;
    size_t share =
        TL_MIN(TL_MAX(sorter->order.memory / 4 / sorter->runs.capacity, SMALLEST_READ), LARGEST_READ);
    size_t wanted = TL_MIN(TL_MAX(needed, share) - r->bytes.length, r->end - r->offset);
    char *room = tl_buffer_room(&r->bytes, wanted);
    if (!room)
        return tl_out_of_memory(error);
    if (tl_read_at(r->file, room, wanted, r->offset) != wanted)
        return tl_fail(error, TL_ERROR_SYSTEM, "cannot read a temporary file: %s", strerror(errno));
    r->offset += wanted;
    r->bytes.length += wanted;
    return true;
}

static bool advance(const tl_sorter *sorter, run *r, tl_error *error) {
    r->current = NULL;
    if (!r->on_disk) {
        if (r->next < r->entries.count)
            r->current = record_at(r, r->next++);
    } else if (r->next < r->bytes.length || r->offset < r->end) {
        if (!read_ahead(sorter, r, sizeof(header), error) ||
            !read_ahead(sorter, r, whole_record(header_at(r, r->next)).length, error))
            return false;
        r->current = header_at(r, r->next);
        r->next += whole_record(r->current).length;
    }
    return true;
}

static bool run_precedes(const tl_sorter *sorter, const tl_sort_entry *a, const tl_sort_entry *b) {
    int order = tl_sort_key_compare(a->key, b->key);
    const run *runs = sorter->runs.items;
    return (order ? order : break_tie(sorter, runs[a->place].current, runs[b->place].current)) < 0;
}

static void sift_down(tl_sorter *sorter, size_t at) {
    tl_sort_entry *heap = sorter->heap.items;
    tl_sort_entry moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < sorter->heap.count; at = child) {
        child += child + 1 < sorter->heap.count && run_precedes(sorter, &heap[child + 1], &heap[child]);
        if (!run_precedes(sorter, &heap[child], &moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static bool start_reading(tl_sorter *sorter, tl_error *error) {
    if (!close_filling(sorter, error))
        return false;
    for (size_t i = 0; i < sorter->runs.count; i++) {
        run *r = &sorter->runs.items[i];
        if (!advance(sorter, r, error))
            return false;
        if (r->current && !tl_array_push(&sorter->heap, (tl_sort_entry){r->current->key, i}))
            return tl_out_of_memory(error);
    }
    for (size_t i = sorter->heap.count / 2; i-- > 0;)
        sift_down(sorter, i);
    return sorter->is_reading = true;
}

static bool advance_first(tl_sorter *sorter, tl_error *error) {
    if (!sorter->heap.count)
        return true;
    tl_sort_entry *first = sorter->heap.items;
    run *r = &sorter->runs.items[first->place];
    if (!advance(sorter, r, error))
        return false;
    *first = r->current ? (tl_sort_entry){r->current->key, first->place} : first[--sorter->heap.count];
    sift_down(sorter, 0);
    return ++sorter->records_read % RECORDS_BETWEEN_POLLS || tl_may_go_on(error);
}

bool tl_sorter_next(tl_sorter *sorter, const void **record, tl_sort_key *key, tl_error *error) {
    if (!(sorter->is_reading ? advance_first : start_reading)(sorter, error))
        return false;
    const header *first = sorter->heap.count ? sorter->runs.items[sorter->heap.items[0].place].current : NULL;
    *record = first ? first + 1 : NULL;
    if (first)
        *key = first->key;
    return true;
}
