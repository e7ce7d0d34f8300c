"""The programs that are timed. A new peer is a class that follows Contender, named in a workload's row."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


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


def run(*command: str | Path) -> tuple[str, float, float]:
    """A process's output, wall seconds and peak memory in MiB."""
    # GNU time, because a direct child's peak would include this interpreter's memory from before the exec.
    start = time.perf_counter()
    done = subprocess.run(["time", "--format", "%M", *command], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout, seconds, int(done.stderr.split()[-1]) / 1024


@dataclass(frozen=True)
class Tracelode:
    """`top`, timed as a whole process."""

    binary: Path
    name: str = "tracelode"

    def measure(self, path: Path) -> Measurement:
        output, seconds, peak_mib = run(self.binary, "top", path, "--format", "json", "--limit", "0")
        tables = [table for table in json.loads(output)["tables"] if table["name"] == "top"]
        return Measurement(seconds, peak_mib, sum(row["count"] for table in tables for row in table["rows"]))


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
        output, _, peak_mib = run(
            sys.executable, Path(__file__).with_name("duckdb_query.py"), self.query(path)
        )
        seconds, events = output.split()
        return Measurement(float(seconds), peak_mib, int(events))
