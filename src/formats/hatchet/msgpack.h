/* MessagePack, by way of JSON, so that one parser serves both. */
#pragma once

#include "base/buffer.h"

/* Adds the first value as JSON, as far as it is sound, and returns how many bytes that took. So the JSON is
 * cut short if the value is, or if it nests far beyond any limit on JSON. Bytes become text, an extension
 * becomes null, and a number that is a key is quoted. */
size_t tl_msgpack_to_json(tl_slice bytes, tl_buffer *out);
