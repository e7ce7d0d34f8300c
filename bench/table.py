"""What every benchmark takes and gives, and the one table that shows it."""

import operator
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

HEADING = """\
| What | tracelode | Peer | Peer's | Ratio | tracelode, MiB | Peer, MiB |
|---|--:|---|--:|--:|--:|--:|"""


class BenchError(Exception):
    """A program failed, or the two sides gave different answers."""


@dataclass(frozen=True)
class Setup:
    binary: Path
    folder: Path  # where workloads and peers are kept
    megabytes: int
    seed: int
    runs: int
    own_input: Path | None = None  # in place of the generated ones


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mib: float = 0  # 0 where it is not measured
    answer: int = 1  # a count or a checksum, which shows that both sides did the same work


@dataclass(frozen=True)
class Row:
    what: str
    ours: str = ""
    peer: str = ""
    theirs: str = ""
    ratio: str = ""
    our_mib: str = ""
    their_mib: str = ""

    def __str__(self) -> str:
        return f"| {' | '.join(astuple(self))} |"


def time_text(seconds: float) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6))
    unit, size = next((pair for pair in units if seconds >= pair[1] * 0.9995), ("ns", 1e-9))
    return f"{seconds / size:.3g} {unit}"


def ratio_text(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 2 else 1 if ratio < 100 else 0}f}x"


def race(
    setup: Setup,
    what: str,
    peer: str,
    sides: tuple[Callable[[], Measurement], Callable[[], Measurement]],
    agree: Callable[[int, int], bool] = operator.eq,
) -> Row:
    """Ours and the peer's take turns, so that a change in the machine's load falls on both.

    A first run of ours brings the input into the page cache, and is not counted.
    """
    ours, theirs = sides
    ours()
    pairs = [(ours(), theirs()) for _ in range(setup.runs)]
    for own, other in pairs:
        if not own.answer or not agree(own.answer, other.answer):
            raise BenchError(f"{what}: tracelode answers {own.answer} and {peer} {other.answer}")
    ratio = median(other.seconds / own.seconds for own, other in pairs)
    columns = list(zip(*pairs, strict=True))
    times = [time_text(median(one.seconds for one in side)) for side in columns]
    peaks = [max(one.peak_mib for one in side) for side in columns]
    memory = [f"{peak:,.0f}" if peak else "" for peak in peaks]
    return Row(what, times[0], peer, times[1], ratio_text(ratio), *memory)
