/* Joins begins and ends into spans, in file order. A zeroed state is not ready: use tl_pairing_make. */
#pragma once

#include "formats/chrome/piece.h"

typedef struct tl_waiting tl_waiting;

typedef struct {
    tl_map stacks; /* a thread, or an async track and a name -> its latest open begin */
    tl_waiting *lone_ends;
    size_t held_bytes;
    tl_buffer merged_args;
} tl_pairing;

tl_pairing tl_pairing_make(void);
void tl_pairing_free(tl_pairing *pairing);
/* Takes a begin or an end, and adds any finished span to the piece. False without memory. */
bool tl_pairing_add(tl_pairing *pairing, const tl_mark *mark, tl_piece *piece);
/* Pairs what is left by time, for files that are out of order, and adds the rest as it is. */
bool tl_pairing_flush(tl_pairing *pairing, tl_piece *piece);
