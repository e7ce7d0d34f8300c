"""The programs that are timed. A new peer is a class that follows Contender, named in a workload's row."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mib: float
    events: int


class Contender(Protocol):
    @property
    def name(self) -> str: ...

    def measure(self, path: Path) -> Measurement:
        """Read the workload once, with every core."""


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
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout, seconds, int(done.stderr.split()[-1]) / 1024


def run_script(name: str, argument: str | Path) -> Measurement:
    """A script beside this one, which times itself and prints its seconds and its count."""
    output, _, peak_mib = run(sys.executable, Path(__file__).with_name(name), argument)
    seconds, events = output.split()
    return Measurement(float(seconds), peak_mib, int(events))


def rows_of(output: str, name: str) -> list[dict[str, Any]]:
    return [row for table in json.loads(output)["tables"] if table["name"] == name for row in table["rows"]]


@dataclass(frozen=True)
class Top:
    """`top`, timed as a whole process."""

    binary: Path
    name: str = "tracelode"

    def measure(self, path: Path) -> Measurement:
        output, seconds, peak_mib = run(self.binary, "top", path, "--format", "json", "--limit", "0")
        return Measurement(seconds, peak_mib, sum(row["count"] for row in rows_of(output, "top")))


@dataclass(frozen=True)
class Timers:
    """`timers`, timed as a whole process. It reads every row, and prints only totals."""

    binary: Path
    name: str = "tracelode"

    def measure(self, path: Path) -> Measurement:
        totals = ("--region", "Total*", "--region", "um_total_walltime")
        _, seconds, peak_mib = run(self.binary, "timers", path, *totals, "--format", "csv")
        return Measurement(seconds, peak_mib, count_timers(self.binary, path))


@cache
def count_timers(binary: Path, path: Path) -> int:
    """Of the UM's four tables the peer reads one, so the others are not counted."""
    output, _, _ = run(binary, "timers", path, "--clock", "wall", "--format", "json", "--strict")
    return sum(row["scope"] != "exclusive" for row in rows_of(output, "timers"))


@dataclass(frozen=True)
class DuckDB:
    """The query that matches `top`, timed without the start of Python. Its memory includes Python's."""

    layout: str
    name: str = "DuckDB"

    def query(self, path: Path) -> str:
        files = str(path / "*" if path.is_dir() else path).replace("'", "''")
        # DFTracer's bracket lines are not JSON records.
        lenient = ", ignore_errors = true" if self.layout == "newline_delimited" else ""
        return f"""
            select count(*), sum(dur), min(dur), max(dur), stddev(dur)
            from read_json('{files}', format = '{self.layout}',
                           columns = {{name: 'VARCHAR', ph: 'VARCHAR', dur: 'DOUBLE'}}{lenient})
            where ph not in ('M', '4')
            group by name"""

    def measure(self, path: Path) -> Measurement:
        return run_script("duckdb_query.py", self.query(path))


@dataclass(frozen=True)
class AccessProfiling:
    """Its parsers alone, timed without the start of Python or its imports."""

    name: str = "access-profiling"

    def measure(self, path: Path) -> Measurement:
        return run_script("access_profiling_parse.py", path)


@dataclass(frozen=True)
class Babeltrace:
    """Decoding alone: its counter sink looks at no field."""

    name: str = "babeltrace2, decoding"

    def measure(self, path: Path) -> Measurement:
        output, seconds, peak_mib = run("babeltrace2", path, "-c", "sink.utils.counter", "-p", "step=+0")
        events = next(line.split()[0] for line in output.splitlines() if " Event message" in line)
        return Measurement(seconds, peak_mib, int(events))


@dataclass(frozen=True)
class Listing:
    """A command that prints a line for each event. It is timed with its output thrown away."""

    name: str
    command: tuple[str | Path, ...]
    heading_lines: int = 0

    def measure(self, path: Path) -> Measurement:
        _, seconds, peak_mib = run(*self.command, path, keep_output=False)
        return Measurement(seconds, peak_mib, count_lines(*self.command, path) - self.heading_lines)


@cache
def count_lines(*command: str | Path) -> int:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as listing:
        return int(subprocess.check_output(["wc", "-l"], stdin=listing.stdout))


def events(binary: Path) -> Contender:
    return Listing("tracelode", (binary, "events"), heading_lines=2)
