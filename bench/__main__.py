"""Time tracelode beside a peer on generated workloads, and print a Markdown table.

The two take turns, so that a change in the machine's load falls on both. The ratio is the median, over those
pairs of runs, of the peer's time to tracelode's. A first pair warms the page cache and is not counted.
"""

import argparse
import sys
from pathlib import Path
from statistics import median

from bench.contenders import Contender, Measurement
from bench.workloads import WORKLOADS, Workload, copies_of

HEADING = """\
| Workload | Events or timers | tracelode, s | Peer | Peer, s | Ratio | tracelode, MiB | Peer, MiB |
|---|--:|--:|---|--:|--:|--:|--:|"""


def measure_pair(ours: Contender, workload: Workload, path: Path) -> tuple[Measurement, Measurement]:
    peer = workload.peer
    first, second = ours.measure(path), peer.measure(path)
    agree = first.events >= second.events if workload.peer_may_drop_rows else first.events == second.events
    if not agree or not second.events:
        sys.exit(f"{path}: {ours.name} counts {first.events} events and {peer.name} {second.events}")
    return first, second


def table_row(tracelode: Contender, workload: Workload, path: Path, runs: int) -> str:
    pairs = [measure_pair(tracelode, workload, path) for _ in range(1 + runs)][1:]
    cells = [
        workload.description,
        f"{pairs[0][0].events:,}",
        f"{median(ours.seconds for ours, _ in pairs):.3f}",
        workload.peer.name,
        f"{median(peer.seconds for _, peer in pairs):.3f}",
        f"{median(peer.seconds / ours.seconds for ours, peer in pairs):.1f}x",
        f"{max(ours.peak_mib for ours, _ in pairs):.0f}",
        f"{max(peer.peak_mib for _, peer in pairs):.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    names = list(dict.fromkeys(workload.name for workload in WORKLOADS))
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path, help="where workloads are kept; delete it to write them afresh")
    parser.add_argument("--megabytes", type=positive, default=300, help="text in each trace (default: 300)")
    parser.add_argument("--runs", type=positive, default=5, help="timed pairs of runs (default: 5)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--only", nargs="*", choices=names, default=names, metavar="NAME", help=", ".join(names)
    )
    parser.add_argument(
        "--logs",
        nargs=3,
        type=Path,
        metavar=("UM", "FMS", "CICE"),
        help="also time copies of these real logs",
    )
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    workloads = [workload for workload in WORKLOADS if workload.name in options.only]
    if options.logs:
        workloads.append(copies_of(*options.logs))
    print(HEADING, flush=True)
    for workload in workloads:
        path = workload.provide(options.folder, options.megabytes, options.seed)
        tracelode = workload.tracelode(options.binary.resolve())
        print(table_row(tracelode, workload, path, options.runs), flush=True)


if __name__ == "__main__":
    main()
