/* Joins begins and ends into spans, in file order. A zeroed state is not ready: use tl_pairing_make. */
#pragma once

#include "formats/chrome/piece.h"

typedef struct tl_waiting tl_waiting;

typedef struct {
    tl_map stacks;         /* a thread, or an async track and a name -> its latest open begin */
    tl_waiting *set_aside; /* ends with no begin, and in a section the begins that those may close */
    size_t held_bytes;
    /* For sections and their join: only one part in `share` of the limit may wait, so that a single reader
     * would not have reached it. 0 for a single reader. */
    size_t share;
    bool is_overfull;
    bool lacks_earlier; /* begins may be open that it has not seen */
    tl_buffer merged_args;
} tl_pairing;

tl_pairing tl_pairing_make(void);
void tl_pairing_free(tl_pairing *pairing);
/* Takes a begin or an end, and adds any finished span to the piece. False without memory. */
bool tl_pairing_add(tl_pairing *pairing, const tl_mark *mark, tl_piece *piece);
/* Pairs what is left by time, for files that are out of order, and adds the rest as it is. */
bool tl_pairing_flush(tl_pairing *pairing, tl_piece *piece);
/* Instead of that, at a section's end: saves what is left as marks, in file order. */
void tl_pairing_hand_over(tl_pairing *pairing, const tl_pool *pool, tl_buffer *out);
