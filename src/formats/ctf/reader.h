/* The Common Trace Format, 1.8 and 2. */
#pragma once

#include "formats/format.h"

extern const tl_format tl_ctf_format;
