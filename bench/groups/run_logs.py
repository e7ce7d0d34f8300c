"""`timers` beside access-profiling's parsers."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.contenders import SCRIPTS, rows_of, run, self_timed, timed
from bench.peers import python_with
from bench.table import Measurement, Row, Setup, race
from bench.workloads import Workload, copies_of

PEER = "access-profiling"


def count_timers(setup: Setup, path: Path) -> int:
    """Of the UM's four tables the peer reads one, so the others are not counted."""
    output, _, _ = run(setup.binary, "timers", path, "--clock", "wall", "--format", "json", "--strict")
    return sum(row["scope"] != "exclusive" for row in rows_of(output, "timers"))


def timers(setup: Setup, path: Path, count: int) -> Measurement:
    """It reads every row, and prints only totals."""
    totals = ("--region", "Total*", "--region", "um_total_walltime")
    return replace(timed(setup.binary, "timers", path, *totals, "--format", "csv"), answer=count)


def rows(workloads: list[Workload], setup: Setup) -> Iterator[Row]:
    parse = partial(self_timed, python_with(PEER, setup.folder), SCRIPTS / "access_profiling_parse.py")
    # The peer drops some rows of real logs.
    agree = operator.ge if setup.own_input else operator.eq
    for workload in [copies_of(setup.own_input)] if setup.own_input else workloads:
        path = workload.provide(setup)
        sides = partial(timers, setup, path, count_timers(setup, path)), partial(parse, path)
        yield race(setup, f"`timers`: {workload.description}", PEER, sides, agree)
