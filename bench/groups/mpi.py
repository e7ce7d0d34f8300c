"""Two ranks beside one, each with one thread, on one input that has no index. MPI's start is timed too."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.contenders import rows_of, run
from bench.peers import require
from bench.table import Measurement, Row, Setup, race
from bench.workloads import KERNEL, MANY_MEMBERS, inputs

LAUNCHER = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
# Each command, and the column of its table that counts events.
COUNTS = {"top": "count", "stats": "total_events", "index": "events"}


def on_ranks(setup: Setup, ranks: int, command: str, path: Path, index: Path) -> Measurement:
    shutil.rmtree(index, ignore_errors=True)
    words = (command, path, "--jobs", "1", "--index-dir", index, "--format", "json")
    output, seconds, _ = run(*LAUNCHER, "-n", str(ranks), setup.binary.with_name("tracelode-mpi"), *words)
    return Measurement(seconds, answer=sum(row[COUNTS[command]] for row in rows_of(output, command)))


def rows(setup: Setup) -> Iterator[Row]:
    require("Open MPI", *LAUNCHER, "-n", "1", setup.binary.with_name("tracelode-mpi"), "--version")
    for what, path in inputs(setup, MANY_MEMBERS, KERNEL):
        for command in COUNTS:
            with TemporaryDirectory(dir=setup.folder) as scratch:
                two, one = (
                    partial(on_ranks, setup, ranks, command, path, Path(scratch, "index")) for ranks in (2, 1)
                )
                yield race(setup, f"`{command}` on 2 ranks: {what}", "1 rank", (two, one))
