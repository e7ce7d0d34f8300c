#pragma once

#include "base/buffer.h"

/* As tl_add_printable, but text of more than `most` bytes loses its middle. */
void tl_add_abridged(tl_buffer *out, tl_slice text, size_t most);
