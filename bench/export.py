"""Time `export` beside dftracer-utils, each writing a selection of a trace as gzip. Prints Markdown rows.

The peer needs an index, which a first pair of runs builds; that pair is not counted.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench.contenders import rows_of, run

SELECTIONS = [("every event", "dur >= 0"), ("one name", 'name == "write"')]


def count_events(binary: Path, path: Path) -> int:
    output, _, _ = run(binary, "stats", path, "--format", "json")
    return int(rows_of(output, "stats")[0]["total_events"])


def table_row(options: argparse.Namespace, folder: Path, what: str, condition: str) -> str:
    ours, theirs = folder / "ours.pfw.gz", folder / "theirs.pfw.gz"
    export = (options.binary, "export", options.trace, "--where", condition, "-o", ours)
    view = (options.tools / "dftracer_view", "--files", options.trace, "--index-dir", folder / "index")
    merge = (*view, "--query", condition, "--merge", "--no-index", "--output", theirs)
    pairs = [(run(*export), run(*merge)) for _ in range(1 + options.runs)][1:]
    counts = [count_events(options.binary, path) for path in (ours, theirs)]
    if counts[0] != counts[1] or not counts[0]:
        sys.exit(f"{what}: the counts of events differ or are 0: {json.dumps(counts)}")
    cells = [f"export, {what} ({counts[0]:,})"]
    for side in zip(*pairs, strict=True):
        cells.append(f"{median(s for _, s, _ in side):.2f} s, {max(mib for _, _, mib in side):.0f} MiB")
    cells.append(f"{median(peer[1] / own[1] for own, peer in pairs):.1f}x")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.export", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("trace", type=Path, help="a .pfw.gz file")
    parser.add_argument(
        "--tools", type=Path, default=Path(sys.executable).parent, help="dftracer_view's folder"
    )
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    options.binary = options.binary.resolve()
    with tempfile.TemporaryDirectory() as folder:
        for what, condition in SELECTIONS:
            print(table_row(options, Path(folder), what, condition), flush=True)


if __name__ == "__main__":
    main()
