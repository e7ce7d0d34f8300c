#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tl_error_set(tl_error *error, tl_status status, const char *format, ...) {
    if (!error)
        return;
    /* An argument may be the old message, to which the caller adds context. */
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error->status = status;
    memcpy(error->message, message, strlen(message) + 1);
}
