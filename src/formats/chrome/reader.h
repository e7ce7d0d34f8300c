/* Chrome Trace Event JSON, and DFTracer, which writes the same records with less around them. */
#pragma once

#include "formats/format.h"

extern const tl_format tl_chrome_format;
