"""`top` on JSON, beside DuckDB."""

from collections.abc import Iterator
from functools import partial

from bench.contenders import duckdb_top, json_source, top
from bench.table import Row, Setup, race
from bench.workloads import Workload, inputs


def rows(workloads: list[Workload], setup: Setup) -> Iterator[Row]:
    for what, path in inputs(setup, *workloads):
        sides = partial(top, setup, path), partial(duckdb_top, setup, json_source(path))
        yield race(setup, f"`top`: {what}", "DuckDB", sides)
