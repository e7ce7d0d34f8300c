"""`requests` on a trace of Triton Inference Server, beside a baseline in Python."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.contenders import SCRIPTS, rows_of, run, self_timed
from bench.scripts.server_summary import STAGES, checksum
from bench.table import Measurement, Row, Setup, race
from bench.workloads import SERVERS, inputs


def requests(setup: Setup, path: Path) -> Measurement:
    output, seconds, peak_mib = run(setup.binary, "requests", path, "--format", "json")
    stages = [row for row in rows_of(output, "request_stages") if row["stage"] in STAGES]
    totals = {f"{row['model']} {row['version']} {row['stage']}": row["total_ns"] for row in stages}
    return Measurement(seconds, peak_mib, checksum(totals))


def rows(setup: Setup) -> Iterator[Row]:
    for what, path in inputs(setup, *SERVERS):
        theirs = partial(self_timed, sys.executable, SCRIPTS / "server_summary.py", path)
        yield race(setup, f"`requests`: {what}", "Python baseline", (partial(requests, setup, path), theirs))
