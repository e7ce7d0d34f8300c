/* CUPTI's buffers of activity records. These run on any thread. */
#pragma once

#include "record/cupti/abi.h"

#include <stdbool.h>

cupti_buffer_request rec_cupti_lend_buffer;
cupti_buffer_return rec_cupti_read_buffer;
/* Counts what CUPTI has dropped since it was last asked. True if there was any. */
bool rec_cupti_count_drops(void *context, uint32_t stream);
