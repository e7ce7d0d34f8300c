"""Layout, colour and the progress bar, on a pseudo-terminal."""

import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
import unicodedata

import pytest
from helpers import HANG_SECONDS, command, environment, lines, run, span

CODES = re.compile(r"\x1b\[\d*[mK]")
RECORDS = lines([span("a", 1, 1)] * 100)


@contextlib.contextmanager
def on_terminal(*words, columns=80, env=None):
    """Gives the process, whose standard input is a pipe, and the screen's descriptor."""
    screen, device = os.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    streams = {"stdin": subprocess.PIPE, "stdout": device, "stderr": device}
    with subprocess.Popen(command(*words), env=environment(env), bufsize=0, **streams) as process:
        os.close(device)
        try:
            yield process, screen
        finally:
            os.close(screen)
    assert process.returncode == 0


def finish(process, screen):
    process.stdin.close()
    shown = b""
    # Linux ends a terminal's output with an error.
    with contextlib.suppress(OSError):
        while part := os.read(screen, 65536):
            shown += part
    process.wait(HANG_SECONDS)
    return shown.decode()


def show(*words, **options):
    with on_terminal(*words, **options) as (process, screen):
        return finish(process, screen)


def width(line):
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line)


@pytest.fixture
def trace(write):
    names = ["short", "\u65e5\u672c\u8a9e" * 30, "kernel<" + "T, " * 99, "/data/" + "deep/" * 40 + "end.h5"]
    return write([span(name, 100 * i, 80 >> i) for i, name in enumerate(names)])


@pytest.mark.parametrize("columns", [70, 80, 101, 160])
@pytest.mark.parametrize("name", ["top", "tree"])
def test_rows_fit_and_line_up(trace, name, columns):
    rows = CODES.sub("", show(name, trace, columns=columns)).splitlines()[2:]
    assert max(map(width, rows)) <= columns
    assert len({width(row[: row.index(" us")]) for row in rows}) == 1
    assert "\u2026" in rows[2]
    assert "end.h5" in rows[3]


def test_a_tiny_terminal_still_gets_every_row(trace):
    assert len(show("top", trace, columns=1).splitlines()) == 6


def test_bars_are_in_proportion(trace):
    rows = show("top", trace, columns=160).splitlines()[2:]
    assert [row.count("\u2588") for row in rows] == [12, 6, 3, 1]


def test_colour_is_only_for_terminals_that_want_it(trace):
    assert CODES.search(show("top", trace))
    assert not CODES.search(show("top", trace, env={"NO_COLOR": 1}))
    assert not CODES.search(show("top", trace, "--format", "csv"))
    assert show("top", trace, env={"TERM": "dumb"}).splitlines() == run("top", trace).out.splitlines()


def feed_slowly(*options, seconds):
    """Feeds records until something shows, or for that long."""
    with on_terminal("top", "-", *options, env={"TRACELODE_CHUNK_SIZE": 1000}) as (process, screen):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not select.select([screen], [], [], 0.02)[0]:
            process.stdin.write(RECORDS)
        return finish(process, screen)


def test_progress_shows_for_long_work_and_is_then_erased():
    progress, _, answer = feed_slowly(seconds=HANG_SECONDS).rpartition("\r\x1b[K")
    assert "MiB read" in progress
    assert CODES.sub("", answer).startswith("Durations")


def test_progress_can_be_turned_off():
    assert CODES.sub("", feed_slowly("--no-progress", seconds=2)).startswith("Durations")
