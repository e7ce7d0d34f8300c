"""Time reading CTF events into polars, beside a loop over python3-bt2, and print a Markdown table.

    PYTHONPATH=build/python python -m bench.dataframes [TRACE]

tracelode reads the whole trace into one data frame. The loop would take minutes for that, so it reads the
first events, and only into lists. The ratio is the median, over pairs of runs, of their times for one event.
"""

import argparse
import subprocess
import sys
import time
import warnings
from pathlib import Path
from statistics import median

import polars
import tracelode

from bench.workloads import WORKLOADS

HEADING = """\
| What | tracelode, ns an event | python3-bt2, ns an event | Ratio |
|---|--:|--:|--:|"""

# What is read, our columns, and the loop's arguments.
QUESTIONS = [
    ("CTF into polars: times and names", ["ts_ns", "name"], []),
    ("CTF into polars: times, names and one field", ["ts_ns", "name", "args.ret"], ["ret"]),
    ("CTF into polars: every column, with all fields", None, ["all"]),
]


def measure_pair(
    options: argparse.Namespace, columns: list[str] | None, more: list[str]
) -> tuple[float, float]:
    start = time.perf_counter()
    frame = polars.DataFrame(tracelode.open(options.trace).events(columns))
    ours = (time.perf_counter() - start) / len(frame)
    loop = [
        options.peer_python,
        Path(__file__).with_name("bt2_loop.py"),
        options.trace,
        str(options.peer_events),
    ]
    seconds, events, checksum = subprocess.check_output([*loop, *more]).split()
    if int(checksum) != sum(frame["ts_ns"].head(options.peer_events)):
        sys.exit(f"{options.trace}: the two read different events")
    return ours * 1e9, float(seconds) / int(events) * 1e9


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.dataframes", description=__doc__)
    parser.add_argument("trace", type=Path, nargs="?", help="default: a generated kernel trace of 100 MB")
    parser.add_argument("--folder", type=Path, default=Path("build/workloads"), help="where that is kept")
    parser.add_argument("--peer-python", default="/usr/bin/python3", help="an interpreter that has bt2")
    parser.add_argument("--peer-events", type=int, default=30000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    kernel = next(workload for workload in WORKLOADS if workload.name == "kernel")
    options.trace = options.trace or kernel.provide(options.folder, 100, 1)
    warnings.simplefilter("ignore", tracelode.TraceWarning)
    print(HEADING)
    for what, columns, more in QUESTIONS:
        pairs = [measure_pair(options, columns, more) for _ in range(options.runs)]
        ours, peer = (median(times) for times in zip(*pairs, strict=True))
        ratio = median(peer / ours for ours, peer in pairs)
        print(f"| {what} | {ours:,.0f} | {peer:,.0f} | {ratio:.0f}x |", flush=True)


if __name__ == "__main__":
    main()
