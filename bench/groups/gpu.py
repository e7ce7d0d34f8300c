"""`gpu`, with all its tables, beside HolisticTraceAnalysis's loading and temporal breakdown."""

import math
from collections.abc import Iterator
from functools import partial

from bench.contenders import SCRIPTS, self_timed, summed
from bench.peers import python_with
from bench.table import Row, Setup, race
from bench.workloads import PROFILES, inputs

PEER = "HolisticTraceAnalysis"


def same_span(our_ns: int, their_us: int) -> bool:
    """The peer rounds each time to a microsecond."""
    return math.isclose(our_ns, their_us * 1000, rel_tol=1e-3)


def rows(setup: Setup) -> Iterator[Row]:
    python = python_with(PEER, setup.folder)
    for what, folder in inputs(setup, PROFILES):
        ours = partial(summed, setup, "gpu_ranks", "span_ns", "gpu", folder)
        theirs = partial(self_timed, python, SCRIPTS / "hta_breakdown.py", folder)
        yield race(setup, f"`gpu`: {what}", PEER, (ours, theirs), same_span)
