#include "formats/ctf/tsdl.h"

#include "base/number.h"

#include <ctype.h>
#include <stdlib.h>

/* What a block declares. Each kind of block uses its own part. */
typedef struct {
    ctf_clock clock;
    ctf_stream_class stream;
    ctf_event_class event;
} block;

/* `type` is NULL for `key = value`. Both return true for a key that they do not know, too. */
typedef bool (*entry_reader)(tsdl_parser *p, block *b, const char *key, tsdl_value value,
                             const ctf_type *type);

static bool is_one_of(const char *key, const char *const *known) {
    for (; *known; known++)
        if (!strcmp(key, *known))
            return true;
    return false;
}

static bool ignore(tsdl_parser *p, const char *key, const char *const *known) {
    if (!is_one_of(key, known))
        tsdl_note_unknown(p, key);
    return true;
}

static bool set_scope(tsdl_parser *p, const ctf_type **scope, const ctf_type *type, const char *key) {
    *scope = type;
    return (type && type->class == CTF_STRUCT) || tsdl_fail(p, "%s must be a structure", key);
}

static bool set_id(tsdl_parser *p, uint64_t *id, tsdl_value value, const char *key) {
    *id = (uint64_t)value.number;
    return tsdl_need_number(p, value, 0, UINT64_MAX, key);
}

static bool set_uuid(tsdl_parser *p, const char *text) {
    ctf_metadata *metadata = p->metadata;
    metadata->identity = text;
    size_t count = 0;
    for (; count < sizeof metadata->uuid; count++, text += 2) {
        text += *text == '-';
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            break;
        metadata->uuid[count] = (uint8_t)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
    }
    metadata->has_uuid = count == sizeof metadata->uuid && !*text;
    return metadata->has_uuid || tsdl_fail(p, "uuid must be 32 hexadecimal digits");
}

static bool read_trace_entry(tsdl_parser *p, block *b, const char *key, tsdl_value value,
                             const ctf_type *type) {
    (void)b;
    if (!strcmp(key, "packet.header"))
        return set_scope(p, &p->metadata->packet_header, type, key);
    if (!strcmp(key, "byte_order"))
        return tsdl_byte_order(p, value, &p->metadata->byte_order);
    return !strcmp(key, "uuid") ? set_uuid(p, value.text)
                                : ignore(p, key, (const char *[]){"major", "minor", NULL});
}

static bool read_environment_entry(tsdl_parser *p, block *b, const char *key, tsdl_value value,
                                   const ctf_type *type) {
    (void)b;
    (void)type;
    char digits[21] = "-";
    tl_slice number =
        tl_slice_between(digits, tl_put_uint(digits + (value.number < 0),
                                             (uint64_t)(value.number < 0 ? -value.number : value.number)));
    ctf_setting setting = {ctf_copy_text(p->metadata, tl_slice_of(key), p->error),
                           value.is_number ? ctf_copy_text(p->metadata, number, p->error) : value.text};
    return (setting.key && setting.text && tl_array_push(&p->metadata->environment, setting)) ||
           tl_out_of_memory(p->error);
}

static bool read_clock_entry(tsdl_parser *p, block *b, const char *key, tsdl_value value,
                             const ctf_type *type) {
    (void)type;
    if (!strcmp(key, "freq")) {
        b->clock.frequency = (uint64_t)value.number;
        return tsdl_need_number(p, value, 1, UINT64_MAX, key);
    }
    if (!strcmp(key, "offset_s") || !strcmp(key, "offset")) {
        *(key[6] ? &b->clock.offset_seconds : &b->clock.offset_cycles) = value.number;
        return tsdl_need_number(p, value, INT64_MIN, UINT64_MAX, key);
    }
    if (!strcmp(key, "name"))
        b->clock.name = value.text;
    return ignore(p, key, (const char *[]){"name", "uuid", "description", "precision", "absolute", NULL});
}

static bool read_stream_entry(tsdl_parser *p, block *b, const char *key, tsdl_value value,
                              const ctf_type *type) {
    const ctf_type **scope = !strcmp(key, "packet.context")  ? &b->stream.packet_context
                             : !strcmp(key, "event.header")  ? &b->stream.event_header
                             : !strcmp(key, "event.context") ? &b->stream.common_context
                                                             : NULL;
    if (scope)
        return set_scope(p, scope, type, key);
    return !strcmp(key, "id") ? set_id(p, &b->stream.id, value, key) : ignore(p, key, (const char *[]){NULL});
}

static bool read_event_entry(tsdl_parser *p, block *b, const char *key, tsdl_value value,
                             const ctf_type *type) {
    if (!strcmp(key, "fields") || !strcmp(key, "context"))
        return set_scope(p, key[0] == 'f' ? &b->event.payload : &b->event.context, type, key);
    if (!strcmp(key, "id"))
        return set_id(p, &b->event.id, value, key);
    if (!strcmp(key, "stream_id")) {
        b->event.has_stream_id = true;
        return set_id(p, &b->event.stream_id, value, key);
    }
    if (!strcmp(key, "name"))
        b->event.name = value.text;
    return ignore(p, key, (const char *[]){"name", "loglevel", "model.emf.uri", NULL});
}

static bool read_block(tsdl_parser *p, block *b, entry_reader read_entry) {
    size_t outer_aliases = p->aliases.count;
    if (!tsdl_expect(p, "{"))
        return false;
    while (!tsdl_accept(p, "}")) {
        if (tsdl_sees_definition(p)) {
            if (!tsdl_read_definition(p))
                return false;
            continue;
        }
        char key[TSDL_KEY_SIZE];
        if (!tsdl_read_key(p, key))
            return false;
        tsdl_value value = {.text = ""};
        bool is_type = tsdl_accept(p, ":=");
        const ctf_type *type = is_type ? tsdl_read_type(p) : NULL;
        if (!(is_type ? type != NULL : tsdl_expect(p, "=") && tsdl_read_value(p, &value)) ||
            (read_entry && !read_entry(p, b, key, value, type)) || !tsdl_expect(p, ";"))
            return false;
    }
    p->aliases.count = outer_aliases;
    return tsdl_expect(p, ";");
}

static bool read_top_level(tsdl_parser *p) {
    ctf_metadata *metadata = p->metadata;
    block b = {.clock = {.name = "", .frequency = CTF_SECOND}, .event = {.line = p->line}};
    if (tsdl_sees_definition(p))
        return tsdl_read_definition(p);
    if (tsdl_accept(p, "event"))
        return read_block(p, &b, read_event_entry) &&
               (tl_array_push(&metadata->events, b.event) || tl_out_of_memory(p->error));
    if (tsdl_accept(p, "stream"))
        return read_block(p, &b, read_stream_entry) &&
               (tl_array_push(&metadata->streams, b.stream) || tl_out_of_memory(p->error));
    if (tsdl_accept(p, "clock"))
        return read_block(p, &b, read_clock_entry) &&
               (tl_array_push(&metadata->clocks, b.clock) || tl_out_of_memory(p->error));
    if (tsdl_accept(p, "trace"))
        return read_block(p, &b, read_trace_entry);
    if (tsdl_accept(p, "env"))
        return read_block(p, &b, read_environment_entry);
    return tsdl_accept(p, "callsite") ? read_block(p, &b, NULL) : tsdl_unexpected(p, "a block or a type");
}

bool ctf_parse_tsdl(ctf_metadata *metadata, tl_slice text, tl_error *error) {
    tsdl_known_scalar known_scalars[TSDL_KNOWN_SCALARS] = {0};
    tsdl_parser p = {.metadata = metadata,
                     .error = error,
                     .at = text.data,
                     .end = tl_slice_end(text),
                     .line = 1,
                     .known_scalars = known_scalars};
    bool ok = true;
    for (tsdl_advance(&p); ok && p.kind != TSDL_END;)
        ok = read_top_level(&p);
    /* A tracer that is killed, or still runs, leaves its last declaration unfinished. */
    if (!ok && error->status == TL_ERROR_INPUT && p.at == p.end && metadata->events.count &&
        !tsdl_sees(&p, ";"))
        ok = metadata->is_cut = true;
    if (ok && metadata->byte_order == CTF_NATIVE)
        ok = tsdl_fail(&p, "no trace block gives the byte_order");
    if (ok && !metadata->streams.count)
        ok = tl_array_push(&metadata->streams, (ctf_stream_class){0}) || tl_out_of_memory(error);
    for (size_t i = 0; ok && i < metadata->events.count; i++)
        if (!metadata->events.items[i].has_stream_id && metadata->streams.count == 1)
            metadata->events.items[i].stream_id = metadata->streams.items[0].id;
    ok = (!p.scratch.failed || tl_out_of_memory(error)) && ok;
    free(p.aliases.items);
    tl_buffer_free(&p.scratch);
    return ok;
}
