"""Time tracelode beside its peers, and print one Markdown table.

A ratio is the peer's figure over tracelode's: the median, over pairs of runs in which the two take turns.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import workloads
from bench.groups import ctf_traces, dftracer_utils, gpu, index, json_traces, mpi, recorder, run_logs, serving
from bench.peers import UnavailableError
from bench.table import HEADING, BenchError, Row, Setup

# Each group's rows, and what --input may give it.
GROUPS: dict[str, tuple[Callable[[Setup], Iterator[Row]], str]] = {
    "json": (
        partial(json_traces.rows, workloads.JSON),
        "a DFTracer trace, or a .json file with a bare array",
    ),
    "json-layouts": (partial(json_traces.rows, workloads.JSON_LAYOUTS), ""),
    "ctf": (ctf_traces.reading, "a CTF trace"),
    "kernel": (ctf_traces.analyses, "a kernel trace"),
    "dataframes": (ctf_traces.data_frames, "a CTF trace"),
    "index": (index.rows, "a DFTracer trace"),
    "dftracer-utils": (dftracer_utils.questions, "a DFTracer file"),
    "mpi": (mpi.rows, "a large file, or a CTF trace"),
    "export": (dftracer_utils.export, "a DFTracer file"),
    "gpu": (gpu.rows, "a folder of PyTorch profiles"),
    "serving": (serving.rows, "a trace of Triton Inference Server"),
    "logs": (partial(run_logs.rows, workloads.LOGS), "a folder of logs that end in .um, .fms or .cice"),
    "log-formats": (partial(run_logs.rows, workloads.LOG_FORMATS), ""),
    "recorder": (recorder.c_scopes, ""),
    "python-scope": (recorder.python_scopes, ""),
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def own_input(text: str) -> tuple[str, Path]:
    group, _, path = text.partition("=")
    if group not in GROUPS or not GROUPS[group][1]:
        raise argparse.ArgumentTypeError(f"'{group}' is no group that takes an input")
    if not path or not Path(path).exists():
        raise argparse.ArgumentTypeError(f"there is no '{path}'")
    return group, Path(path).resolve()


def parse_arguments() -> argparse.Namespace:
    groups = "\n".join(f"  {name:16}{takes}" for name, (_, takes) in GROUPS.items())
    parser = argparse.ArgumentParser(
        "python -m bench",
        description=__doc__,
        epilog=f"groups, and the input that each takes:\n{groups}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path, help="where workloads and peers are kept between runs")
    parser.add_argument("--megabytes", type=positive, default=300, help="text in most traces (default: 300)")
    parser.add_argument("--runs", type=positive, default=5, help="timed pairs of runs (default: 5)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS), metavar="GROUP")
    parser.add_argument(
        "--input",
        type=own_input,
        action="append",
        default=[],
        metavar="GROUP=PATH",
        help="a real input in place of that group's generated ones; may be repeated",
    )
    return parser.parse_args()


def print_group(name: str, setup: Setup) -> bool:
    """False if a program failed or an answer differed. A peer that cannot be had is no failure."""
    try:
        for row in GROUPS[name][0](setup):
            print(row, flush=True)
    except UnavailableError as reason:
        print(Row(name, peer=f"not run: {reason}"), flush=True)
    except BenchError as error:
        print(Row(name, peer="failed"), flush=True)
        print(error, file=sys.stderr)
        return False
    return True


def main() -> int:
    options = parse_arguments()
    options.folder.mkdir(parents=True, exist_ok=True)
    binary, folder = options.binary.resolve(), options.folder.resolve()
    print(HEADING, flush=True)
    outcomes = [
        print_group(name, Setup(binary, folder, options.megabytes, options.seed, options.runs, path))
        for name in options.only
        for path in [path for group, path in options.input if group == name] or [None]
    ]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
