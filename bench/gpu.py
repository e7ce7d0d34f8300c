"""Time `gpu`, with all its tables, beside HolisticTraceAnalysis's loading and temporal breakdown.

tracelode is timed as a whole process, and the peer without the start of Python or its imports. Its memory
includes Python's. The two take turns, and the ratio is the median of those pairs.
"""

import argparse
import math
import sys
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from bench import chrome
from bench.contenders import rows_of, run


def write_profile(path: Path, size: int) -> None:
    with path.open("w") as out:
        out.write('{\n  "schemaVersion": 1,\n  "distributedInfo": {"rank": 0},\n  "traceEvents": ')
        out.writelines(chrome.array(chrome.pytorch_step, size, Random(1)))
        out.write("}\n")


def measure_pair(binary: Path, python: Path, folder: Path) -> tuple[float, float, float, float]:
    """Our seconds and the peer's, then our MiB and the peer's."""
    output, seconds, peak_mib = run(binary, "gpu", folder, "--format", "json")
    peer_output, _, peer_mib = run(python, Path(__file__).with_name("hta_breakdown.py"), folder)
    peer_seconds, peer_span_us = map(float, peer_output.split()[-2:])
    span_us = sum(row["span_ns"] for row in rows_of(output, "gpu_ranks")) / 1000
    if not span_us or not math.isclose(span_us, peer_span_us, rel_tol=1e-3):
        sys.exit(f"{folder}: tracelode finds a span of {span_us} us, and the peer {peer_span_us}")
    return seconds, peer_seconds, peak_mib, peer_mib


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.gpu", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument(
        "--python", type=Path, default=sys.executable, help="one that has HolisticTraceAnalysis"
    )
    parser.add_argument("--profiles", type=Path, help="a folder of real profiles, instead of a generated one")
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = arguments.profiles or Path(scratch)
        if not arguments.profiles:
            write_profile(folder / "rank-0.json", arguments.megabytes * 10**6)
        pairs = [measure_pair(arguments.binary, arguments.python, folder) for _ in range(arguments.runs)]
    print("| What | tracelode | HolisticTraceAnalysis | Ratio |\n|---|--:|--:|--:|")
    for what, first, digits in (("`gpu`, s", 0, 3), ("`gpu`, MiB", 2, 0)):
        ours, peer = (median(pair[column] for pair in pairs) for column in (first, first + 1))
        ratio = median(pair[first + 1] / pair[first] for pair in pairs)
        print(f"| {what} | {ours:.{digits}f} | {peer:.{digits}f} | {ratio:.1f}x |")


if __name__ == "__main__":
    main()
