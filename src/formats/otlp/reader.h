#pragma once

#include "formats/format.h"

extern const tl_format tl_otlp_format;
