"""Starts the command, which is a program inside the package."""

import os
import signal
import sys

COMMAND = os.path.join(os.path.dirname(__file__), "bin", "tracelode")


def main() -> None:
    # Python ignores these, and a program that it starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.environ.setdefault("TRACELODE_PYTHON", sys.executable)
    os.execv(COMMAND, [COMMAND, *sys.argv[1:]])


if __name__ == "__main__":
    main()
