/* What is known of each device. Read it under either lock. */
#pragma once

#include <tracelode/record.h>

/* One that was never described is of the type CUDA, and has no architecture. */
const tl_device *rec_device_find(uint32_t device);
