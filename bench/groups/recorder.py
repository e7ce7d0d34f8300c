"""A scope's begin and end, beside two reads of the cycle counter, two LTTng-UST tracepoints, and Proton.

Costs are processor time for a pair, on each thread.
"""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.contenders import SCRIPTS, per_event, run
from bench.peers import own_package, python_with, require
from bench.table import Measurement, Row, Setup, race

# The daemon and the traced program meet in /run and /dev/shm, and must not meet the system's.
PRIVATE_MOUNTS = 'mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && exec "$@"'
AS_ROOT = ["--map-root-user"] if os.geteuid() else []
PRIVATELY = ("unshare", *AS_ROOT, "--mount", "--net", "sh", "-c", PRIVATE_MOUNTS, "sh")

PEERS = {"counter": "two counter reads", "lttng": "two LTTng-UST tracepoints"}
WAYS = {"tree": "in a tree", "trace": "in a trace", "off": "with no session"}
CONTESTS = [
    ("tree", "counter"),
    ("tree", "lttng"),
    ("trace", "counter"),
    ("trace", "lttng"),
    ("off", "counter"),
]


def compile_program(build: Path, program: Path) -> None:
    flags = [f"-I{SCRIPTS}", f"-I{SCRIPTS.parents[1]}/include", f"-L{build}", f"-Wl,-rpath,{build}"]
    libraries = ["-ltracelode-record", "-llttng-ust", "-ldl", "-pthread"]
    run("cc", "-O2", *flags, SCRIPTS / "scope_cost.c", "-o", program, *libraries)


def cost(program: Path, way: str, threads: str) -> Measurement:
    session = (sys.executable, SCRIPTS / "in_lttng_session.py") if way == "lttng" else ()
    output, _, _ = run("env", "-C", program.parent, *PRIVATELY, *session, program, way, threads)
    return Measurement(float(output) / 1e9)


def c_scopes(setup: Setup) -> Iterator[Row]:
    require("lttng-tools", "lttng", "--version")
    require("liblttng-ust-dev", "pkg-config", "lttng-ust")
    require("the right to make namespaces", *PRIVATELY, "true")
    with TemporaryDirectory() as folder:
        program = Path(folder, "scope_cost")
        compile_program(setup.binary.parent, program)
        for threads, on in (("1", "one thread"), ("2", "two threads")):
            for way, peer in CONTESTS:
                sides = partial(cost, program, way, threads), partial(cost, program, peer, threads)
                yield race(setup, f"A scope {WAYS[way]}, {on}", PEERS[peer], sides)


def python_scopes(setup: Setup) -> Iterator[Row]:
    python = own_package(setup.binary), python_with("triton", setup.folder)
    with TemporaryDirectory() as folder:
        loop = partial(per_event, "env", "-C", folder, *python, SCRIPTS / "python_scope.py")
        yield race(
            setup, "`with scope(...)`", "Proton", (partial(loop, "tracelode"), partial(loop, "proton"))
        )
