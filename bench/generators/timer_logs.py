"""The logs of a coupled model: a table of timers at the end of much other output.

Sizes, line lengths and numbers of timers are near those of ACCESS-ESM1.6's components.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

WORDS = [
    *("Time", "Total", "Maximum", "Region", "Processing", "NOTE", "Using", "In", "field", "level", "tracer"),
    *("ocean", "flux", "mixing", "diagnostic", "halo", "update", "surface", "MEAN", "STASH", "DUMP", "step"),
]
DISTINCT_LINES = 5000


def chatter_line(random: Random) -> str:
    indent = " " * random.choice((0, 1, 1, 1, 2, 4, 9, 47))
    draw = random.random()
    if draw < 0.1:
        return random.choice(("", "=" * 120, " " + "*" * 70))
    if draw < 0.3:
        return "".join(f"{random.randrange(3000):8}" for _ in range(random.randrange(1, 11)))
    if draw < 0.6:
        return f"{indent}{'_'.join(random.choices(WORDS, k=2)).upper():24}= {random.gauss(0, 1e3):24.15E},"
    return indent + " ".join(random.choices(WORDS, k=random.randrange(2, 18)))


def timer_name(number: int, width: int) -> str:
    """Only letters, since the peer drops rows whose names hold digits."""
    return f"{WORDS[number % len(WORDS)][: width - 2]}{chr(65 + number // 26)}{chr(97 + number % 26)}"


def fms_table(random: Random) -> Iterator[str]:
    yield "Tabulating mpp_clock statistics across    196 PEs...\n"
    yield f"{'tmin':>46}{'tmax':>14}{'tavg':>14}{'tstd':>14}  tfrac grain pemin pemax"
    for number in range(200):
        name = f"(Ocean: {timer_name(number, 20)})" if number else "Total runtime"
        seconds = random.lognormvariate(0, 2) % 5000
        times = "".join(f"{seconds * share:14.6f}" for share in (0.8, 1, 0.9, 0.05))
        yield f"{name:32}{times}{seconds / 5000:7.3f}    31     0   195"
    yield " MPP_STACK high water mark=           0"


def cice_table(random: Random) -> Iterator[str]:
    yield "Timing information:\n"
    for number in range(17):
        seconds = random.uniform(1, 5000)
        name = timer_name(number, 9) if number else "Total"
        yield f"Timer {number + 1:3}: {name:>9}{seconds:11.2f} seconds"
        for kind in (" (node)", "(block)"):
            yield f"  Timer stats{kind}: min = {seconds * 0.8:11.2f} seconds"
            yield f"{'max':>25} = {seconds:11.2f} seconds"
            yield f"{'mean':>26}= {seconds * 0.9:11.2f} seconds"


def um_table(random: Random) -> Iterator[str]:
    yield f" END OF RUN - TIMER OUTPUT\n Maximum Elapsed Wallclock Time:    {random.uniform(1, 5000):.6f}"
    for scope, count in (("None Inclusive", 104), ("Inclusive", 24)):
        yield " MPP Timing information :\n      208  processors in configuration       16  x 13"
        yield f" MPP : {scope} timer summary"
        for title in ("WALLCLOCK  TIMES", "CPU TIMES (sorted by wallclock times)"):
            yield f" \n {title}"
            yield f"    ROUTINE{'MEAN':>23}   MEDIAN       SD   % of mean      MAX   (PE)      MIN   (PE)"
            for number in range(count):
                seconds = random.uniform(1, 5000)
                yield (
                    f"{number + 1:3} {timer_name(number, 20):20}  {seconds * 0.9:8.2f} {seconds * 0.9:8.2f}"
                    f" {seconds * 0.05:8.2f}       5.55% {seconds:8.2f} ( 118) {seconds * 0.8:8.2f} (   7)"
                )


@dataclass(frozen=True)
class Component:
    ending: str
    size: int  # bytes of other output
    table: Callable[[Random], Iterator[str]]


UM = Component("um", 850_000, um_table)
FMS = Component("fms", 200_000, fms_table)
CICE = Component("cice", 80_000, cice_table)


def write_logs(folder: Path, count: int, components: list[Component], random: Random) -> None:
    folder.mkdir(exist_ok=True)
    stock = [chatter_line(random) for _ in range(DISTINCT_LINES)]
    mean_length = sum(len(line) + 1 for line in stock) // len(stock)
    for number in range(count):
        component = components[number % len(components)]
        lines = [*random.choices(stock, k=component.size // mean_length), *component.table(random), ""]
        (folder / f"run{number:04}.{component.ending}").write_text("\n".join(lines))
