/* The hot loop: usual headers, events of a fixed layout, and a clock in nanoseconds. */
#include "formats/ctf/cursor.h"

enum { LONGEST_USUAL_EVENT = 256 }; /* bytes */

/* LTTng discards an event that does not fit in its packet, and still writes a later one that is smaller. So
 * from this position on, any two events may have a hole between them. */
static uint64_t unbroken_bits(const ctf_cursor *c) {
    const ctf_trace *trace = c->pass->trace;
    const ctf_packet *packet = &trace->packets.items[c->packet];
    bool is_first = c->packet == trace->streams.items[packet->stream].first;
    bool has_discards = is_first ? packet->discarded : packet->has_discards;
    if (TL_LIKELY(!has_discards) || !strstr(c->pass->source->reading.tracer, "lttng"))
        return UINT64_MAX;
    return 8 * (packet->size - TL_MIN(packet->size, LONGEST_USUAL_EVENT));
}

TL_INLINE void read_fields(const ctf_event_plan *event, const char *bytes, tl_value *values, tl_arena *text) {
    for (uint64_t absent = event->absent; absent; absent &= absent - 1)
        values[__builtin_ctzll(absent)] = tl_null();
    for (size_t i = 0; i < event->field_count; i++) {
        const ctf_flat_field *field = &event->fields[i];
        const char *at = bytes + field->byte;
        uint64_t raised = tl_load64(at) << (field->unused_bits & 63);
        if (field->length)
            values[field->column] = tl_text(tl_arena_copy(text, (tl_slice){at, strnlen(at, field->length)}));
        else if (field->is_signed)
            values[field->column] = tl_int((int64_t)raised >> field->unused_bits);
        else
            values[field->column] = tl_uint(raised >> field->unused_bits);
    }
}

/* Each event's place waits for the last one's size. In a packed stream that is one look-up after its id. */
TL_INLINE size_t read_run(ctf_cursor *c, tl_batch *batch, size_t rows, int64_t base_ns, bool picks,
                          bool is_packed) {
    ctf_machine *m = &c->machine;
    const ctf_quick_header quick = c->class->quick;
    const ctf_event_plan *const *by_id = c->class->by_id;
    const uint64_t *packed_bits = c->class->packed_bits;
    const uint64_t id_count = c->class->id_count;
    const char *bytes = m->bytes;
    const uint64_t first = m->first;
    const uint64_t limit = picks ? TL_MIN(m->limit, unbroken_bits(c)) : m->limit;
    const int64_t first_ns = c->pass->first_ns;
    const int64_t last_ns = c->pass->last_ns;
    int64_t *times = batch->ts;
    tl_string_id *names = batch->name;
    tl_string_id *cats = batch->cat;
    uint64_t position = m->position;
    uint64_t clock = m->clock;
    size_t count = batch->count;
    size_t left_out = 0;
    while (count < rows) {
        uint64_t start = is_packed ? position : ctf_align(position, quick.alignment);
        ctf_header_values header;
        if (start + quick.bits > limit ||
            !ctf_read_quick_header(&quick, &c->class->extended, bytes + (start - first) / 8, limit - start,
                                   clock, &header))
            break;
        if (header.id >= id_count)
            break;
        const ctf_event_plan *event = by_id[header.id];
        if (!is_packed && (!event || !event->is_fixed))
            break;
        uint64_t body = is_packed ? start + header.bits : ctf_align(start + header.bits, event->alignment);
        uint64_t end = body + (is_packed ? packed_bits[header.id] : event->bits);
        uint64_t next_clock = header.clock;
        int64_t ts;
        if (TL_UNLIKELY(end > limit || next_clock < clock ||
                        __builtin_add_overflow(base_ns, next_clock, &ts) ||
                        (picks ? !is_packed && body % 8 != 0 : ts < first_ns || ts > last_ns)))
            break;
        position = end;
        clock = next_clock;
        if (picks && !event->code) {
            left_out++;
            continue;
        }
        times[count] = ts;
        names[count] = event->name;
        if (picks) {
            batch->code[count] = event->code;
            batch->cpu[count] = c->cpu;
            if (batch->arg_count)
                read_fields(event, bytes + (body - first) / 8, tl_batch_values(batch, count), &batch->text);
        } else if (cats) {
            cats[count] = event->cat;
        }
        count++;
    }
    size_t passed = count - batch->count + left_out;
    m->position = position;
    m->clock = clock;
    batch->count = count;
    return passed;
}

/* A picker is not given events that may have holes between them: the packet's gap covers those. */
size_t ctf_read_quickly(ctf_cursor *c, tl_batch *batch, size_t rows) {
    int64_t base_ns;
    bool is_usual = c->class->quick.exists && c->class->clock.frequency == 1000000000 &&
                    ctf_clock_ns(&c->class->clock, 0, &base_ns);
    bool is_packed = c->class->packed_bits && c->machine.position % 8 == 0;
    if (!c->machine.needs->picker)
        return !is_usual   ? 0
               : is_packed ? read_run(c, batch, rows, base_ns, false, true)
                           : read_run(c, batch, rows, base_ns, false, false);
    size_t passed = !is_usual   ? 0
                    : is_packed ? read_run(c, batch, rows, base_ns, true, true)
                                : read_run(c, batch, rows, base_ns, true, false);
    if (c->machine.position >= unbroken_bits(c))
        c->machine.position = c->pass->trace->packets.items[c->packet].content_bits;
    return passed;
}
