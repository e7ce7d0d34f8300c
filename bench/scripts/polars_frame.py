"""Read a whole trace into one data frame, and print the seconds for each event.

    polars_frame.py TRACE EVENTS [COLUMN...]

It prints a checksum of the first EVENTS times too.
"""

import sys
import time
import warnings

import polars
import tracelode


def main() -> None:
    warnings.simplefilter("ignore", tracelode.TraceWarning)
    start = time.perf_counter()
    frame = polars.DataFrame(tracelode.open(sys.argv[1]).events(sys.argv[3:] or None))
    print((time.perf_counter() - start) / len(frame), sum(frame["ts_ns"].head(int(sys.argv[2]))))


if __name__ == "__main__":
    main()
