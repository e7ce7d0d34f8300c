"""CTF beside babeltrace2, and into polars beside a loop over its Python binding."""

import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from bench.contenders import SCRIPTS, per_event, run, timed, top
from bench.peers import UnavailableError, own_package, python_with, require
from bench.table import Measurement, Row, Setup, race
from bench.workloads import KERNEL, inputs

DECODING = "babeltrace2, decoding"
ANALYSES = ("cpu", "mem", "syscalls", "irq", "sched", "io")
HEADING_LINES = 2
SYSTEM_PYTHON = "/usr/bin/python3"  # bt2 comes from the system's packages alone
LOOP_EVENTS = "30000"  # the loop would take minutes for a whole trace
# What is read into polars, our columns, and the loop's arguments.
QUESTIONS = [
    ("times and names", ["ts_ns", "name"], []),
    ("times, names and one field", ["ts_ns", "name", "args.ret"], ["ret"]),
    ("every column and field", [], ["all"]),
]


def decode(path: Path) -> Measurement:
    """The counter looks at no field."""
    require("babeltrace2", "babeltrace2", "--version")
    output, seconds, peak_mib = run("babeltrace2", path, "-c", "sink.utils.counter", "-p", "step=+0")
    events = next(line.split()[0] for line in output.splitlines() if " Event message" in line)
    return Measurement(seconds, peak_mib, int(events))


@cache
def count_lines(*command: str | Path) -> int:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        return int(subprocess.check_output(["wc", "-l"], stdin=process.stdout))


def listing(heading_lines: int, *command: str | Path) -> Measurement:
    return replace(timed(*command), answer=count_lines(*command) - heading_lines)


def reading(setup: Setup) -> Iterator[Row]:
    for what, path in inputs(setup, KERNEL):
        yield race(setup, f"`top`: {what}", DECODING, (partial(top, setup, path), partial(decode, path)))
        ours = partial(listing, HEADING_LINES, setup.binary, "events", path)
        theirs = partial(listing, 0, "babeltrace2", path)
        yield race(setup, f"`events`: {what}", "babeltrace2, printing", (ours, theirs))


def analyses(setup: Setup) -> Iterator[Row]:
    """The peer only decodes, so there is no answer to compare."""
    path = setup.own_input
    if not path:
        raise UnavailableError("needs a recorded trace, as --input kernel=PATH")
    for command in ANALYSES:
        sides = partial(timed, setup.binary, command, path), partial(decode, path)
        yield race(setup, f"`{command}`: {path.name}", DECODING, sides, agree=lambda _, events: events > 0)


def data_frames(setup: Setup) -> Iterator[Row]:
    require("python3-bt2", SYSTEM_PYTHON, "-c", "import bt2")
    python = ("env", own_package(setup.binary), python_with("polars", setup.folder))
    for what, path in inputs(setup, KERNEL):
        for question, columns, more in QUESTIONS:
            ours = partial(per_event, *python, SCRIPTS / "polars_frame.py", path, LOOP_EVENTS, *columns)
            theirs = partial(per_event, SYSTEM_PYTHON, SCRIPTS / "bt2_loop.py", path, LOOP_EVENTS, *more)
            yield race(setup, f"An event into polars, {question}: {what}", "python3-bt2", (ours, theirs))
