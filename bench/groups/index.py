"""What the index costs and saves: beside a scan of the trace, and beside DuckDB on a Parquet copy."""

import operator
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.contenders import duckdb, duckdb_top, json_source, rows_of, run, sql_path, summed, top
from bench.table import Measurement, Row, Setup, race, ratio_text
from bench.workloads import MANY_MEMBERS, inputs

SCAN = "`top` without it"


def build_index(setup: Setup, path: Path, index: Path) -> Measurement:
    shutil.rmtree(index, ignore_errors=True)
    return summed(setup, "index", "events", "index", path, "--index-dir", index)


def size_row(setup: Setup, what: str, path: Path, index: Path) -> Row:
    output, _, _ = run(setup.binary, "index", path, "--index-dir", index, "--format", "json")
    (row,) = rows_of(output, "index")
    ours, theirs = row["index_bytes"], row["trace_bytes"]
    return Row(what, f"{ours / 1e6:.1f} MB", "the trace", f"{theirs / 1e6:.1f} MB", ratio_text(theirs / ours))


def window(setup: Setup, path: Path, index: Path) -> tuple[str, ...]:
    """The options for a hundredth of the time range, around its middle."""
    output, _, _ = run(setup.binary, "stats", path, "--index-dir", index, "--format", "json")
    (row,) = rows_of(output, "stats")
    span_ns = int(row["time_span_seconds"] * 1e9)
    return "--begin", f"+{span_ns * 495 // 1000}ns", "--end", f"+{span_ns * 505 // 1000}ns"


def rows_for(setup: Setup, what: str, path: Path, scratch: Path) -> Iterator[Row]:
    index, parquet = scratch / "index", scratch / "copy.parquet"
    indexed = partial(top, setup, path, "--index-dir", index)
    scan = partial(top, setup, path, "--index-dir", scratch / "none")
    yield race(setup, f"`index`: {what}", SCAN, (partial(build_index, setup, path, index), scan))
    yield size_row(setup, f"Size of the index: {what}", path, index)
    sides = partial(indexed, *window(setup, path, index)), scan
    yield race(setup, f"`top` on 1% of the time, indexed: {what}", f"all of {SCAN}", sides, operator.lt)
    duckdb(setup, f"copy (from {json_source(path)}) to {sql_path(parquet)}")
    theirs = partial(duckdb_top, setup, sql_path(parquet))
    yield race(setup, f"`top`, indexed: {what}", "DuckDB on Parquet", (indexed, theirs))


def rows(setup: Setup) -> Iterator[Row]:
    for what, path in inputs(setup, MANY_MEMBERS):
        with TemporaryDirectory(dir=setup.folder) as scratch:
            yield from rows_for(setup, what, path, Path(scratch))
