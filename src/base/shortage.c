#include "base/shortage.h"

static _Thread_local unsigned shortages;

void tl_note_shortage(void) {
    shortages++;
}

unsigned tl_shortage_count(void) {
    return shortages;
}
