"""Time a scope's begin and end beside two reads of the cycle counter, two LTTng-UST tracepoints, and Proton.

Costs are processor time for a pair, on each thread. The contenders take turns, and each figure is the median
of its runs. LTTng records to memory, in a snapshot session of a private daemon that leaves the kernel alone.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
PRIVATE_MOUNTS = 'mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && exec "$@"'

PYTHON_LOOP = """
import sys, time
if sys.argv[1] == "tracelode":
    import tracelode.profiler as proton
    proton.start("profile", backend="none")
else:
    import triton.profiler as proton
    from triton._C.libproton import proton as library
    from triton.profiler.flags import flags
    # Its own start asks the GPU's driver for the target. This back end needs none until a kernel runs.
    library.start("profile", "shadow", "tree", "instrumentation", "cuda")
    flags.profiling_on = True

def loop(scope, rounds):
    began = time.thread_time_ns()
    for _ in range(rounds):
        with scope("forward"):
            pass
    return (time.thread_time_ns() - began) / rounds

print(loop(proton.scope, 200_000))
proton.finalize()
assert "forward" in open("profile.hatchet").read()
"""


def figure(*command: str | Path, folder: str, **environment: str) -> float:
    return float(
        subprocess.run(
            command, cwd=folder, env=os.environ | environment, stdout=subprocess.PIPE, check=True
        ).stdout
    )


@contextlib.contextmanager
def lttng_session(folder: str) -> Iterator[None]:
    os.environ |= {"LTTNG_HOME": folder, "LTTNG_UST_REGISTER_TIMEOUT": "-1"}
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    with subprocess.Popen(["lttng-sessiond", "--no-kernel", "--sig-parent", "--load", folder]) as daemon:
        try:
            if not signal.sigtimedwait([signal.SIGUSR1], 60):
                sys.exit("LTTng's session daemon did not start")
            for words in (
                ["create", "--snapshot", "--output", folder],
                ["enable-event", "--userspace", "scope:*"],
                ["start"],
            ):
                subprocess.run(["lttng", "--no-sessiond", "--quiet", *words], check=True)
            yield
        finally:
            daemon.terminate()


def row(what: str, ours: list[float], peer: str, theirs: list[float]) -> None:
    ratio = median(a / b for a, b in zip(ours, theirs, strict=True))
    print(f"| {what} | {median(ours):.1f} ns | {peer}: {median(theirs):.1f} ns | {ratio:.3f} |", flush=True)


def compare_c(build: Path, folder: str, runs: int) -> None:
    program = Path(folder, "scope_cost")
    flags = [f"-I{HERE}", f"-I{HERE.parent}/include", f"-L{build}", f"-Wl,-rpath,{build}"]
    libraries = ["-ltracelode-record", "-llttng-ust", "-ldl", "-pthread"]
    subprocess.run(["cc", "-O2", *flags, HERE / "scope_cost.c", "-o", program, *libraries], check=True)
    with lttng_session(folder):
        for threads in ("1", "2"):
            costs: dict[str, list[float]] = {way: [] for way in ("counter", "tree", "trace", "lttng", "off")}
            for _ in range(runs):
                for way, figures in costs.items():
                    figures.append(figure(program, way, threads, folder=folder))
            on = "one thread" if threads == "1" else "two threads"
            for data in ("tree", "trace"):
                row(f"A scope in a {data}, {on}", costs[data], "two counter reads", costs["counter"])
                row(f"A scope in a {data}, {on}", costs[data], "two LTTng-UST tracepoints", costs["lttng"])
            row(f"A scope with no session, {on}", costs["off"], "two counter reads", costs["counter"])


def compare_python(build: Path, python: Path, folder: str, runs: int) -> None:
    costs: dict[str, list[float]] = {"tracelode": [], "proton": []}
    for _ in range(runs):
        for name, figures in costs.items():
            figures.append(
                figure(python, "-c", PYTHON_LOOP, name, folder=folder, PYTHONPATH=str(build / "python"))
            )
    row("Python's `with scope(...)`", costs["tracelode"], "Proton", costs["proton"])


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.recorder", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument(
        "--python", type=Path, help="one that has Triton; the build must have the Python package"
    )
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--is-private", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.is_private:
        # The daemon and the traced program meet in /run and /dev/shm, and must not meet the system's.
        private = [
            "unshare",
            *["--map-root-user"] * (os.geteuid() != 0),
            "--mount",
            "--net",
            "sh",
            "-c",
            PRIVATE_MOUNTS,
            "sh",
        ]
        os.execvp(
            "unshare", [*private, sys.executable, "-m", "bench.recorder", "--is-private", *sys.argv[1:]]
        )
    build = arguments.binary.resolve().parent
    print("| What | tracelode | Peer | Our cost over its |\n|---|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        compare_c(build, folder, arguments.runs)
        if arguments.python:
            compare_python(build, arguments.python.absolute(), folder, arguments.runs)


if __name__ == "__main__":
    main()
