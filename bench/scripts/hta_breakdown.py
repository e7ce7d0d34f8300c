"""Load a folder with HolisticTraceAnalysis, and print the seconds and its temporal breakdown's span in us."""

import logging
import sys
import time

from hta.trace_analysis import TraceAnalysis  # type: ignore[import-not-found]


def main() -> None:
    logging.disable()
    start = time.perf_counter()
    analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
    breakdown = analysis.get_temporal_breakdown(visualize=False)
    print(time.perf_counter() - start, int(breakdown["kernel_time(us)"].sum()))


if __name__ == "__main__":
    main()
