/* A tensor as the server's trace file has it. */
#pragma once

#include "base/buffer.h"

#include <tracelode/record.h>

/* Copies the caller's struct to `tensor`, and checks that its type, shape and bytes agree. */
bool rec_tensor_read(const tl_tensor *given, tl_tensor *tensor, tl_error *error);
/* Adds the JSON object of one that has been checked. */
void rec_tensor_add(tl_buffer *out, const tl_tensor *tensor);
