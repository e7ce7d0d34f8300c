#include "base/demangle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

/* The demangler works on the stack, in proportion to the name's length. */
enum { LONGEST_NAME = 8 << 10 };

static char *(*demangle)(const char *name, char *buffer, size_t *length, int *status);

/* The library stays loaded. */
static void load(void) {
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1", "libc++abi.dylib"};
    for (size_t i = 0; !demangle && i < TL_COUNT(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_LOCAL);
        void *symbol = library ? dlsym(library, "__cxa_demangle") : NULL;
        memcpy((void *)&demangle, (const void *)&symbol, sizeof demangle);
    }
}

tl_demangling tl_demangle(tl_slice name, tl_buffer *out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!tl_slice_starts(name, TL_LITERAL("_Z")))
        return TL_NOT_MANGLED;
    const char *blank = memchr(name.data, ' ', name.length);
    tl_slice symbol = tl_slice_between(name.data, blank ? blank : tl_slice_end(name));
    if (symbol.length > LONGEST_NAME || memchr(symbol.data, 0, symbol.length))
        return TL_NOT_MANGLED;
    pthread_once(&once, load);
    if (!demangle)
        return TL_LACKS_DEMANGLER;
    out->length = 0;
    tl_buffer_add(out, symbol);
    int status;
    char *plain = demangle(tl_buffer_string(out), NULL, NULL, &status);
    if (!plain)
        return TL_NOT_MANGLED;
    out->length = 0;
    tl_buffer_add_string(out, plain);
    tl_buffer_add(out, tl_slice_from(name, symbol.length));
    free(plain);
    return out->failed ? TL_NOT_MANGLED : TL_DEMANGLED;
}
