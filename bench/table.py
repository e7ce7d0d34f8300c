"""What every benchmark takes and gives, and the one table that shows it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.contenders import Measurement

HEADING = """\
| What | tracelode | Peer | Its time | Ratio | tracelode, MiB | Peer, MiB |
|---|--:|---|--:|--:|--:|--:|"""


@dataclass(frozen=True)
class Setup:
    binary: Path
    folder: Path  # where workloads are kept
    megabytes: int
    seed: int
    runs: int
    own_input: Path | None = None  # in place of the generated one


def time_text(seconds: float) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6))
    unit, size = next((pair for pair in units if seconds >= pair[1]), ("ns", 1e-9))
    return f"{seconds / size:.3g} {unit}"


@dataclass(frozen=True)
class Row:
    what: str
    peer: str
    pairs: list[tuple[Measurement, Measurement]]  # ours, and the peer's

    def __str__(self) -> str:
        ours, theirs = zip(*self.pairs, strict=True)
        ratio = median(peer.seconds / own.seconds for own, peer in self.pairs)
        times = [time_text(median(one.seconds for one in side)) for side in (ours, theirs)]
        peaks = [max(one.peak_mib for one in side) for side in (ours, theirs)]
        cells = [self.what, times[0], self.peer, times[1], f"{ratio:,.{2 if ratio < 2 else 1}f}x"]
        return f"| {' | '.join(cells + [f'{peak:.0f}' if peak else '' for peak in peaks])} |"


def race(
    setup: Setup, what: str, peer: str, ours: Callable[[], Measurement], theirs: Callable[[], Measurement]
) -> Row:
    """The two take turns, so that a change in the machine's load falls on both. A first pair warms caches."""
    pairs = [(ours(), theirs()) for _ in range(1 + setup.runs)]
    for own, other in pairs:
        if own.events != other.events or not own.events:
            raise SystemExit(f"{what}: tracelode counts {own.events} and {peer} {other.events}")
    return Row(what, peer, pairs[1:])
