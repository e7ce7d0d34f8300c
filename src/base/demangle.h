/* C++ names, by the C++ runtime's own demangler. It is loaded when the first mangled name is met. */
#pragma once

#include "base/buffer.h"

#define TL_NO_DEMANGLER "C++ names stay mangled, since neither libstdc++ nor libc++abi is installed"

typedef enum { TL_NOT_MANGLED, TL_DEMANGLED, TL_LACKS_DEMANGLER } tl_demangling;

/* Replaces the contents of `out` if it gives TL_DEMANGLED. What follows a blank in the name is kept. */
tl_demangling tl_demangle(tl_slice name, tl_buffer *out);
