/* gzip with any number of members. After damage, reading resumes at the next member. */
#include "input/inflate.h"
#include "input/stream.h"

/* Input is consumed this far behind the inflater. When a member was cut and another appended, the
 * inflater runs into the second one's header before it notices. */
enum { LOOK_BACK = 16 << 10, HEADER_SIZE = 10, INPUT_STEP = 32 << 10 };

typedef struct {
    tl_stream stream;
    tl_inflater *inflater;
    size_t used; /* of the inner stream's unconsumed bytes */
    enum { IN_MEMBER, AFTER_MEMBER, AFTER_DAMAGE } state;
    bool at_member_start; /* the unconsumed bytes start with this member's header */
} gzip_stream;

static void notice(gzip_stream *gzip, tl_notice_kind kind, size_t pending, const char *message) {
    tl_source_notice(gzip->stream.source, kind, (int64_t)(gzip->stream.produced + pending), 1, "%s", message);
}

static bool is_header(const char *bytes) {
    return !memcmp(bytes, TL_GZIP_MAGIC, 3) && !(bytes[3] & 0xE0);
}

/* Zeros between or after members are padding, as tapes and some file systems leave it. */
static bool find_member(gzip_stream *gzip) {
    tl_stream *inner = gzip->stream.inner;
    bool found = false;
    bool stray = false;
    for (tl_slice in; !found && (in = tl_stream_peek(inner, HEADER_SIZE)).length;) {
        size_t starts = in.length >= HEADER_SIZE ? in.length - HEADER_SIZE + 1 : in.length;
        size_t at = 0;
        for (; at < starts && !(found = in.length >= HEADER_SIZE && is_header(in.data + at)); at++)
            stray |= in.data[at] != 0;
        tl_stream_skip(inner, at);
    }
    if (stray && gzip->state == AFTER_MEMBER)
        notice(gzip, TL_NOTICE_DAMAGED, 0, "bytes after a gzip member are not gzip, and were passed over");
    gzip->state = found ? IN_MEMBER : AFTER_DAMAGE;
    gzip->used = 0;
    gzip->at_member_start = true;
    if (found)
        tl_inflater_reset(gzip->inflater);
    return found;
}

static void end_member(gzip_stream *gzip, tl_inflate_status status, size_t pending) {
    if (status == TL_INFLATE_BAD_CHECKSUM)
        notice(gzip, TL_NOTICE_DAMAGED, pending, "a gzip member fails its checksum: its events may be wrong");
    else if (status == TL_INFLATE_BAD_DATA)
        notice(gzip, TL_NOTICE_DAMAGED, pending,
               "a gzip member is corrupt: its rest is lost, and its last events may be wrong");
    else if (status == TL_INFLATE_MORE)
        notice(gzip, TL_NOTICE_TRUNCATED, pending, "the gzip data is cut short");
    gzip->state = status == TL_INFLATE_END ? AFTER_MEMBER : AFTER_DAMAGE;
    tl_stream_skip(gzip->stream.inner, status == TL_INFLATE_END ? gzip->used : gzip->at_member_start);
}

static size_t inflate_some(gzip_stream *gzip, char *out, size_t capacity) {
    tl_stream *inner = gzip->stream.inner;
    if (gzip->used > LOOK_BACK) {
        tl_stream_skip(inner, gzip->used - LOOK_BACK);
        gzip->used = LOOK_BACK;
        gzip->at_member_start = false;
    }
    tl_slice in = tl_slice_from(tl_stream_peek(inner, gzip->used + 1), gzip->used);
    /* A member's header is kept in one piece: ISA-L loses its place in one that is split. */
    if (!gzip->used)
        in = tl_stream_peek(inner, INPUT_STEP);
    in.length = TL_MIN(in.length, INPUT_STEP);
    size_t offered = in.length;
    tl_inflate_status status = tl_inflate(gzip->inflater, &in, out, &capacity);
    gzip->used += offered - in.length;
    if (status != TL_INFLATE_MORE || (offered == in.length && !capacity))
        end_member(gzip, status, capacity);
    return capacity;
}

static size_t produce_gzip(tl_stream *stream, char *out, size_t capacity) {
    gzip_stream *gzip = (gzip_stream *)stream;
    size_t count = 0;
    while (!count) {
        bool resumes = gzip->state == AFTER_DAMAGE;
        if (gzip->state != IN_MEMBER && !find_member(gzip))
            return 0;
        if (resumes) {
            /* So that the cut line does not run into the next. */
            *out = '\n';
            return 1;
        }
        count = inflate_some(gzip, out, capacity);
    }
    return count;
}

static void release_gzip(tl_stream *stream) {
    tl_inflater_free(((gzip_stream *)stream)->inflater);
}

tl_stream *tl_gzip_open(tl_stream *inner) {
    gzip_stream *gzip = tl_stream_layer(sizeof *gzip, inner, inner->source);
    if (!gzip)
        return NULL;
    gzip->stream.produce = produce_gzip;
    gzip->stream.release = release_gzip;
    gzip->at_member_start = true;
    gzip->inflater = tl_inflater_new();
    if (gzip->inflater)
        return &gzip->stream;
    tl_stream_close(&gzip->stream);
    return NULL;
}
