#include "base/abridge.h"

#include "base/text.h"

/* Moves back from within a character to its start. */
static size_t character_start(tl_slice text, size_t at) {
    for (size_t steps = 0; at && steps < 3 && ((unsigned char)text.data[at] & 0xC0) == 0x80; steps++)
        at--;
    return at;
}

void tl_add_abridged(tl_buffer *out, tl_slice text, size_t most) {
    if (text.length > most) {
        tl_add_printable(out, (tl_slice){text.data, character_start(text, most / 3 * 2)});
        tl_buffer_add_string(out, "…");
        text = tl_slice_from(text, character_start(text, text.length - most / 3));
    }
    tl_add_printable(out, text);
}
