"""How a program is timed, and the contenders that several groups share.

tracelode is timed as a whole process. A peer in Python times itself, without the start of Python or its
imports; its memory includes Python's.
"""

import json
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.peers import python_with
from bench.table import BenchError, Measurement, Setup

SCRIPTS = Path(__file__).resolve().with_name("scripts")


def run(*command: str | Path, keep_output: bool = True) -> tuple[str, float, float]:
    """A process's output, wall seconds and peak memory in MiB."""
    # GNU time, because a direct child's peak would include this interpreter's memory from before the exec.
    start = time.perf_counter()
    output = subprocess.PIPE if keep_output else subprocess.DEVNULL
    done = subprocess.run(
        ["time", "--format", "%M", *command], stdout=output, stderr=subprocess.PIPE, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        raise BenchError(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout, seconds, int(done.stderr.split()[-1]) / 1024


def timed(*command: str | Path) -> Measurement:
    """A whole process, with its output thrown away."""
    _, seconds, peak_mib = run(*command, keep_output=False)
    return Measurement(seconds, peak_mib)


def self_timed(*command: str | Path) -> Measurement:
    """A program whose output ends with its own seconds and its answer."""
    output, _, peak_mib = run(*command)
    seconds, answer = output.split()[-2:]
    return Measurement(float(seconds), peak_mib, int(answer))


def per_event(*command: str | Path) -> Measurement:
    """Such a program that gives its time for one event of many. Its memory says nothing about that."""
    return replace(self_timed(*command), peak_mib=0)


def rows_of(output: str, name: str) -> list[dict[str, Any]]:
    return [row for table in json.loads(output)["tables"] if table["name"] == name for row in table["rows"]]


def summed(setup: Setup, table: str, column: str, *arguments: str | Path) -> Measurement:
    """A command of tracelode's, whose answer is the sum of one column."""
    output, seconds, peak_mib = run(setup.binary, *arguments, "--format", "json")
    return Measurement(seconds, peak_mib, sum(row[column] for row in rows_of(output, table)))


def top(setup: Setup, *arguments: str | Path) -> Measurement:
    return summed(setup, "top", "count", "top", *arguments, "--limit", "0")


def stats(setup: Setup, *arguments: str | Path) -> Measurement:
    return summed(setup, "stats", "total_events", "stats", *arguments)


def duckdb(setup: Setup, query: str) -> Measurement:
    return self_timed(python_with("duckdb", setup.folder), SCRIPTS / "duckdb_query.py", query)


def duckdb_top(setup: Setup, source: str) -> Measurement:
    """The query that matches `top`."""
    figures = "count(*), sum(dur), min(dur), max(dur), stddev(dur)"
    return duckdb(setup, f"select {figures} from {source} where ph not in ('M', '4') group by name")


def sql_path(path: Path) -> str:
    return "'" + str(path / "*" if path.is_dir() else path).replace("'", "''") + "'"


def json_source(path: Path) -> str:
    """The trace as a table of DuckDB's, which is told the columns."""
    # DFTracer's bracket lines are not JSON records.
    layout = "'array'" if ".json" in path.suffixes else "'newline_delimited', ignore_errors = true"
    columns = "{name: 'VARCHAR', ph: 'VARCHAR', dur: 'DOUBLE'}"
    return f"read_json({sql_path(path)}, columns = {columns}, format = {layout})"
