/* Makes gzip members. The build chooses the library. */
#pragma once

#include "base/buffer.h"

/* Adds one whole member. False without memory. */
bool export_deflate(tl_slice text, tl_buffer *out);
