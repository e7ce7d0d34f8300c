/* Calls over time. The trace's length is known only at its end, so bins widen tenfold whenever there are too
 * many. Their edges are multiples of their width, so the result is that of having known it. */
#pragma once

#include "analyses/io/tally.h"

typedef struct {
    io_tally tally; /* by kind and number */
    bool is_fixed;
    int64_t width_ns, first_ns, last_ns;
} io_bins;

/* A width of 0 leaves it to the trace's length. */
io_bins io_bins_make(int64_t width_ns);
/* A call counts where it starts. Its time and bytes are spread evenly over its duration. */
bool io_bins_add(io_bins *bins, io_kind kind, int64_t ts, int64_t dur, const io_sum *sum, tl_error *error);
bool io_bins_merge(io_bins *into, const io_bins *from, tl_error *error);
/* Widens them until they fit a screen, unless they are fixed. False without memory. */
bool io_bins_finish(io_bins *bins);

/* Rounds down, also before the epoch. */
static inline int64_t io_bin_of(int64_t time, int64_t width) {
    return time / width - (time % width < 0);
}
