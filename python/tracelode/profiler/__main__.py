"""For `tracelode record`: runs a script, or pytest, with the hook and the context in place."""

import os
import runpy
import sys


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit("usage: tracelode record [options] SCRIPT.py|pytest [ARGUMENT...]")
    del sys.argv[0]
    if sys.argv[0] == "pytest":
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
