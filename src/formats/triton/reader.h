#pragma once

#include "formats/format.h"

extern const tl_format tl_triton_format;
