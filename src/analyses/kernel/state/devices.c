/* Pages, block requests and network packets. */
#include "analyses/kernel/state/handlers.h"

enum { DEVICE = 1, SECTOR, SECTORS };
enum { SECTOR_BYTES = 512, MINOR_BITS = 20, DISCARD_BIT = 2, READ_BIT = 4, LARGEST_ORDER = 32 };

/* A remapped write that merges in a way that the trace does not show stays in the map, up to this many. */
enum { MOST_REMAPS = 1 << 18 };

/* An allocation that failed has no page. */
void kernel_on_pages(const kernel_event *event) {
    enum { ORDER = 1, PAGE, FRAME };
    bool allocates = kernel_kind_of(event->code) == KERNEL_EVENT_ALLOCATION;
    int64_t order = kernel_number(event, ORDER);
    if (allocates && (!kernel_number(event, PAGE) || kernel_number(event, FRAME) == -1))
        return;
    if ((uint64_t)order > LARGEST_ORDER) {
        event->model->problems[KERNEL_MALFORMED]++;
        return;
    }
    kernel_operation pages =
        kernel_operation_of(KERNEL_PAGES, event->ts, event->ts, event->cpu, kernel_actor(event));
    pages.action = allocates ? KERNEL_ALLOCATE : KERNEL_FREE;
    pages.number = order;
    pages.amount = INT64_C(1) << order;
    kernel_emit(event->model, &pages);
}

tl_string_id kernel_disk_name(kernel_model *model, int64_t device) {
    tl_string_id *name = kernel_need(model, tl_map_put(&model->disk_names, &(uint64_t){(uint64_t)device}));
    if (name && !*name) {
        tl_buffer_printf(&model->scratch, "%u:%u", (uint32_t)device >> MINOR_BITS,
                         (uint32_t)device % (1U << MINOR_BITS));
        *name = kernel_intern_scratch(model);
    }
    return name ? *name : 0;
}

void kernel_on_dumped_disk(const kernel_event *event) {
    kernel_model *model = event->model;
    tl_string_id *name = kernel_need(
        model, tl_map_put(&model->disk_names, &(uint64_t){(uint64_t)kernel_number(event, DEVICE)}));
    if (name)
        *name = kernel_text(model, event->values[2]);
}

typedef struct {
    uint64_t words[2];
} place;

static place place_of(const kernel_event *event, size_t device, size_t sector) {
    return (place){{(uint64_t)kernel_number(event, device), (uint64_t)kernel_number(event, sector)}};
}

/* The device that the data at a place was first meant for. */
static int64_t take_origin(kernel_model *model, place at) {
    const int64_t *remapped = tl_map_find(&model->remaps, at.words);
    int64_t device = remapped ? *remapped : (int64_t)at.words[0];
    tl_map_remove(&model->remaps, at.words);
    return device;
}

static void put_origin(kernel_model *model, place at, int64_t origin) {
    if (model->remaps.count == MOST_REMAPS)
        tl_map_free(&model->remaps);
    int64_t *slot = kernel_need(model, tl_map_put(&model->remaps, at.words));
    if (slot)
        *slot = origin;
}

void kernel_on_remap(const kernel_event *event) {
    enum { OLD_DEVICE = 3, OLD_SECTOR };
    kernel_model *model = event->model;
    int64_t origin = take_origin(model, place_of(event, OLD_DEVICE, OLD_SECTOR));
    put_origin(model, place_of(event, DEVICE, SECTOR), origin);
}

/* The second part is not remapped again. */
void kernel_on_split(const kernel_event *event) {
    enum { NEW_SECTOR = 3 };
    const int64_t *origin = tl_map_find(&event->model->remaps, place_of(event, DEVICE, SECTOR).words);
    if (origin)
        put_origin(event->model, place_of(event, DEVICE, NEW_SECTOR), *origin);
}

/* No request will start where the later of the two parts does. */
void kernel_on_merge(const kernel_event *event) {
    place later = place_of(event, DEVICE, SECTOR);
    if (kernel_kind_of(event->code) == KERNEL_EVENT_FRONT_MERGE)
        later.words[1] += (uint64_t)kernel_number(event, SECTORS);
    tl_map_remove(&event->model->remaps, later.words);
}

/* LTTng gives bits, and perf letters. A request to write zeroes has none of the three. But the traces that
 * lttng-analyses' own generator writes, which name no tracer, give reads no bit. */
static kernel_action action_of(const kernel_model *model, tl_value rwbs) {
    if (rwbs.type == TL_TEXT) {
        tl_slice letters = tl_value_text(rwbs);
        return tl_slice_has(letters, "D")   ? KERNEL_DISCARD
               : tl_slice_has(letters, "R") ? KERNEL_READ
                                            : KERNEL_WRITE;
    }
    if (rwbs.type && rwbs.u & DISCARD_BIT)
        return KERNEL_DISCARD;
    bool is_unmarked = !rwbs.type || (!rwbs.u && !strstr(model->classes->source->reading.tracer, "lttng"));
    return is_unmarked || rwbs.u & READ_BIT ? KERNEL_READ : KERNEL_WRITE;
}

/* A request with no sectors only flushes. One that is issued again was put back in the queue. */
void kernel_on_issue(const kernel_event *event) {
    enum { RWBS = 4, TID, NAME };
    kernel_model *model = event->model;
    place at = place_of(event, DEVICE, SECTOR);
    int64_t sectors = kernel_number(event, SECTORS);
    if (sectors <= 0 || sectors > UINT32_MAX)
        return;
    kernel_thread *thread = kernel_thread_of(model, kernel_number(event, TID));
    if (thread && !thread->name)
        kernel_name_thread(model, thread, event->values[NAME]);
    kernel_request *request = kernel_need(model, tl_map_put(&model->requests, at.words));
    if (!request)
        return;
    int64_t origin = take_origin(model, at);
    *request = (kernel_request){{event->ts, model->gaps},
                                sectors,
                                sectors,
                                request->sectors && origin == (int64_t)at.words[0] ? request->device : origin,
                                thread ? thread->id : 0,
                                event->cpu->number,
                                action_of(model, event->values[RWBS])};
}

/* A request may complete in parts. A completion of no sectors is a flush's. */
void kernel_on_completion(const kernel_event *event) {
    kernel_model *model = event->model;
    place at = place_of(event, DEVICE, SECTOR);
    int64_t sectors = kernel_number(event, SECTORS);
    const kernel_request *found = tl_map_find(&model->requests, at.words);
    if (!found || sectors <= 0 || sectors > found->sectors_left) {
        model->problems[KERNEL_HALF_REQUEST] += sectors > 0;
        return;
    }
    kernel_request request = *found;
    tl_map_remove(&model->requests, at.words);
    request.sectors_left -= sectors;
    at.words[1] += (uint64_t)sectors;
    kernel_request *rest =
        request.sectors_left ? kernel_need(model, tl_map_put(&model->requests, at.words)) : NULL;
    if (rest) {
        *rest = request;
    } else if (kernel_trusts(model, NULL, request.since)) {
        kernel_operation block = kernel_operation_of(KERNEL_BLOCK, request.since.ts, event->ts, NULL, NULL);
        block.thread = request.thread;
        block.cpu = request.cpu;
        block.action = (uint8_t)request.action;
        block.number = request.device;
        block.name = kernel_disk_name(model, request.device);
        block.amount = request.sectors * SECTOR_BYTES;
        kernel_emit(model, &block);
    } else {
        model->problems[KERNEL_DOUBTED]++;
    }
}

/* A driver that is busy refuses a packet, which is then sent again. A received one belongs to no thread. */
void kernel_on_packet(const kernel_event *event) {
    enum { LENGTH = 1, INTERFACE, STATUS, DRIVER_IS_BUSY = 0x10 };
    bool is_sent = kernel_kind_of(event->code) == KERNEL_EVENT_TRANSMISSION;
    kernel_thread *thread = is_sent ? kernel_actor(event) : NULL;
    if (is_sent && kernel_number(event, STATUS) == DRIVER_IS_BUSY)
        return;
    if (thread && kernel_wants(event->model, KERNEL_IO))
        kernel_note_transmission(thread);
    kernel_operation packet = kernel_operation_of(KERNEL_PACKET, event->ts, event->ts, event->cpu, thread);
    packet.action = is_sent ? KERNEL_WRITE : KERNEL_READ;
    packet.name = kernel_text(event->model, event->values[INTERFACE]);
    packet.amount = kernel_number(event, LENGTH);
    if (packet.amount < 0)
        event->model->problems[KERNEL_MALFORMED]++;
    else
        kernel_emit(event->model, &packet);
}
