/* What a trace's metadata says, whether it was TSDL (CTF 1.8) or JSON (CTF 2). Sizes are in bits. */
#pragma once

#include "base/buffer.h"

#define CTF_SECOND INT64_C(1000000000) /* ns */

enum { CTF_MAX_DEPTH = 64, CTF_MAX_PATH = 16 };

typedef enum {
    CTF_PACKET_HEADER,
    CTF_PACKET_CONTEXT,
    CTF_EVENT_HEADER,
    CTF_COMMON_CONTEXT,
    CTF_SPECIFIC_CONTEXT,
    CTF_PAYLOAD,
    CTF_SCOPE_COUNT, /* as an origin: relative to the field */
} ctf_scope;

typedef enum {
    CTF_NO_ROLE,
    CTF_MAGIC,
    CTF_UUID,
    CTF_STREAM_CLASS,
    CTF_STREAM_INSTANCE,
    CTF_PACKET_SIZE,
    CTF_CONTENT_SIZE,
    CTF_CLOCK,
    CTF_END_CLOCK,
    CTF_DISCARDED,
    CTF_SEQUENCE,
    CTF_EVENT_CLASS,
    /* These have no role in the metadata, and are known by their names. */
    CTF_CPU,
    CTF_PID,
    CTF_TID,
    CTF_ROLE_COUNT,
} ctf_role;

typedef enum {
    CTF_INTEGER, /* also enumerations, bit arrays and bit maps */
    CTF_BOOLEAN,
    CTF_REAL,
    CTF_VARINT,
    CTF_STRING, /* up to a zero */
    CTF_BYTES,  /* of a known length: text if it has an encoding, else a blob */
    CTF_STRUCT,
    CTF_ARRAY,
    CTF_VARIANT, /* also optionals */
} ctf_class;

typedef enum { CTF_NATIVE, CTF_LITTLE, CTF_BIG } ctf_byte_order;

/* The earlier field that holds a length or a selector. A NULL name is the parent. */
typedef struct {
    ctf_scope origin;
    size_t length;
    const char *names[CTF_MAX_PATH];
} ctf_location;

typedef struct ctf_range {
    struct ctf_range *next;
    const char *label;
    tl_i128 low, high;
} ctf_range;

typedef struct ctf_type ctf_type;

typedef struct ctf_member {
    struct ctf_member *next;
    const char *name;
    const ctf_type *type;    /* NULL for the absent side of an optional */
    const ctf_range *ranges; /* that select this option; in TSDL, its name does */
} ctf_member;

struct ctf_type {
    ctf_class class;
    uint32_t alignment, bits;
    ctf_byte_order byte_order;
    bool is_signed, is_reversed; /* reversed: its bit order is not its byte order's own */
    uint8_t text_unit;           /* bytes in a code unit; 0 if it is no text */
    unsigned roles;              /* a bit for each */
    const char *clock;
    const ctf_range *labels;
    const ctf_member *members;
    const ctf_type *element;
    uint64_t length; /* elements or bytes, unless there is a location */
    const ctf_location *location;
    size_t line;
};

typedef struct {
    const char *name;
    uint64_t frequency;
    tl_i128 offset_seconds, offset_cycles;
    int64_t shift_ns;
} ctf_clock;

typedef struct {
    uint64_t id;
    const char *clock;
    const ctf_type *packet_context, *event_header, *common_context;
} ctf_stream_class;

typedef struct {
    uint64_t id, stream_id;
    bool has_stream_id;
    const char *name;
    const ctf_type *context, *payload;
    size_t line;
} ctf_event_class;

typedef struct {
    const char *key, *text; /* numbers too are text */
} ctf_setting;

typedef struct ctf_block ctf_block;

/* Owns all that it points to. */
typedef struct {
    bool is_tsdl;
    bool is_cut; /* it ends inside a declaration, and what precedes was kept */
    ctf_byte_order byte_order;
    bool has_uuid;
    uint8_t uuid[16];
    const char *identity; /* what chunks of one trace share; NULL if there is nothing */
    const ctf_type *packet_header;
    TL_ARRAY(ctf_clock) clocks;
    int64_t shift_ns; /* the user's, for all clocks */
    TL_ARRAY(ctf_stream_class) streams;
    TL_ARRAY(ctf_event_class) events;
    TL_ARRAY(ctf_setting) environment;
    const char *unknown_attribute; /* the first, or NULL */
    size_t unknown_attributes;
    ctf_block *newest_block;
} ctf_metadata;

/* Whether a file with this start is CTF metadata. */
bool ctf_is_metadata(tl_slice head);
/* Takes the bytes of a metadata file, and unwraps them in place if they are in packets. An error that is
 * the file's fault has TL_ERROR_INPUT, and gives the line. */
bool ctf_metadata_parse(ctf_metadata *metadata, tl_buffer *bytes, tl_error *error);
void ctf_metadata_free(ctf_metadata *metadata);
/* NULL if it is not set. */
const char *ctf_environment(const ctf_metadata *metadata, const char *key);
/* False beyond 64 bits of nanoseconds; the result is then the nearest time that fits. */
bool ctf_clock_ns(const ctf_clock *clock, uint64_t cycles, int64_t *ns);

/* For the two front ends. Allocations are zeroed, and NULL with an error when memory runs out. */
bool ctf_parse_tsdl(ctf_metadata *metadata, tl_slice text, tl_error *error);
bool ctf_parse_json(ctf_metadata *metadata, tl_slice text, tl_error *error);
void *ctf_allocate(ctf_metadata *metadata, size_t size, tl_error *error);
const char *ctf_copy_text(ctf_metadata *metadata, tl_slice text, tl_error *error);

static inline bool ctf_is_alignment(tl_i128 bits) {
    return bits > 0 && bits <= 1 << 30 && !(bits & (bits - 1));
}
