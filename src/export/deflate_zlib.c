#include "export/deflate.h"

#include <zlib.h>

enum { LEVEL = 3, GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

bool export_deflate(tl_slice text, tl_buffer *out) {
    z_stream stream = {.next_in = (Bytef *)text.data, .avail_in = (uInt)text.length};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    size_t most = deflateBound(&stream, text.length);
    stream.next_out = most <= UINT32_MAX ? (Bytef *)tl_buffer_room(out, most) : NULL;
    stream.avail_out = (uInt)most;
    bool ok = stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    out->length += stream.total_out;
    deflateEnd(&stream);
    return ok;
}
