#include "base/libarchive.h"

#ifdef TL_LIBARCHIVE_PATH

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

tl_libarchive_functions libarchive;
static tl_error failure;

static bool find(void *library, const char *symbol, void *pointer) {
    void *address = dlsym(library, symbol);
    memcpy(pointer, &address, sizeof address);
    return address;
}

/* Its name has been the same since version 3.1. The build's own copy is for a prefix that is not searched. */
static void load(void) {
    void *library = dlopen("libarchive.so.13", RTLD_LAZY);
    library = library ? library : dlopen(TL_LIBARCHIVE_PATH, RTLD_LAZY);
#define FIND(name, symbol) &&find(library, #symbol, &libarchive.name)
    if (!(library TL_LIBARCHIVE_FUNCTIONS(FIND)))
        tl_error_set(&failure, TL_ERROR_SYSTEM, "tar, zip, xz and bzip2 need libarchive: %s", dlerror());
}

bool tl_libarchive_load(tl_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (failure.status)
        *error = failure;
    return !failure.status;
}

#else /* It is linked, as in a wheel, where it must be seen to be bundled. */

#define ADDRESS(name, symbol) .name = (symbol),
tl_libarchive_functions libarchive = {TL_LIBARCHIVE_FUNCTIONS(ADDRESS)};

bool tl_libarchive_load(tl_error *error) {
    (void)error;
    return true;
}

#endif
