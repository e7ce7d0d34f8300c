"""The paths of the context "python"."""

import os
import sys
from types import FrameType

_OURS = os.path.dirname(__file__) + os.sep


def frames() -> list[str]:
    """The calling thread's, outermost first, without the profiler's own."""
    found = []
    frame: FrameType | None = sys._getframe()
    while frame:
        code = frame.f_code
        if not code.co_filename.startswith(_OURS) and frame.f_globals.get("__name__") != "runpy":
            found.append(f"{code.co_filename}:{frame.f_lineno}@{code.co_name}")
        frame = frame.f_back
    return found[::-1]


def call_path() -> bytes:
    return "".join(f"{frame}\n" for frame in frames()).encode(errors="replace")
