/* Writes a result to a file. */
#include "api/result.h"
#include "base/destination.h"

typedef struct {
    tl_destination destination;
    tl_error failure;
} saving;

/* One long table has no pages between which a cancel would be heard. */
static bool write_bytes(void *self, const char *bytes, size_t length) {
    saving *s = self;
    return tl_may_go_on(&s->failure) &&
           tl_destination_write(&s->destination, (tl_slice){bytes, length}, &s->failure) &&
           !s->destination.is_abandoned;
}

bool tl_result_save(tl_result *result, const char *format, const char *path, tl_error *error) {
    saving s = {0};
    tl_duty outer = tl_duty_swap((tl_duty){&result->call, true});
    bool ok = tl_destination_open(&s.destination, path, error) &&
              (tl_result_write(result, format, 0, 0, write_bytes, &s, error) || s.destination.is_abandoned) &&
              tl_destination_publish(&s.destination, error);
    tl_duty_swap(outer);
    tl_destination_free(&s.destination);
    return s.failure.status ? tl_fail(error, s.failure.status, "%s", s.failure.message) : ok;
}
