"""Print the processor seconds of one `with scope(...)`, of tracelode's or Proton's, and whether it is kept.

    python_scope.py {tracelode,proton}

It writes a profile into the current folder.
"""

import sys
import time
from importlib import import_module
from pathlib import Path
from types import ModuleType

ROUNDS = 200_000


def start(name: str) -> ModuleType:
    if name == "tracelode":
        profiler = import_module("tracelode.profiler")
        profiler.start("profile", backend="none")
        return profiler
    profiler = import_module("triton.profiler")
    # Its own start asks the GPU's driver for the target. This back end needs none until a kernel runs.
    library = import_module("triton._C.libproton").proton
    library.start("profile", "shadow", "tree", "instrumentation", "cuda")
    import_module("triton.profiler.flags").flags.profiling_on = True
    return profiler


def main() -> None:
    profiler = start(sys.argv[1])
    scope = profiler.scope
    began = time.thread_time()
    for _ in range(ROUNDS):
        with scope("forward"):
            pass
    seconds = (time.thread_time() - began) / ROUNDS
    profiler.finalize()
    profile = Path("profile.hatchet")
    print(seconds, int("forward" in profile.read_text()))
    profile.unlink()


if __name__ == "__main__":
    main()
