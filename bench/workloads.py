"""The table of workloads, and how each is laid on disk."""

import gzip
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from zlib import crc32

from bench import chrome, ctf, dftracer, timer_logs
from bench.contenders import AccessProfiling, Babeltrace, Contender, DuckDB, Listing, Timers, Top, events

Writer = Callable[[Path, int, Random], None]  # writes about so many bytes of text to a path

GZIP_LEVEL = 6
MEMBER_BYTES = 16 << 20  # the tracer compresses each full buffer by itself
SMALL_FILES = 8000
RUN_LOGS = 1000


@dataclass(frozen=True)
class Workload:
    name: str  # of its file or folder
    description: str
    write: Writer
    peer: Contender
    tracelode: Callable[[Path], Contender] = Top  # from the binary
    peer_may_drop_rows: bool = False

    def provide(self, folder: Path, megabytes: int, seed: int) -> Path:
        """Its path. It is written unless an earlier run left it."""
        path = folder / f"{megabytes}MB-seed{seed}" / self.name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # An interrupted run must not leave something that passes for the whole.
            partial = path.with_name(f"partial-{self.name}")
            self.write(partial, megabytes * 10**6, Random(seed))
            partial.rename(path)
        return path


def write_text(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w") as file:
        file.writelines(pieces)


def write_gzip(path: Path, pieces: Iterable[str], member_bytes: int | None = None) -> None:
    remaining = iter(pieces)
    with path.open("wb") as file:
        for first in remaining:
            with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as member:
                member.write(first.encode())
                for piece in remaining:
                    member.write(piece.encode())
                    if member_bytes and member.tell() >= member_bytes:
                        break


def plain(dialect: dftracer.Dialect) -> Writer:
    return lambda path, size, random: write_text(path, dftracer.Job(dialect, random).process(size))


def compressed(member_bytes: int | None) -> Writer:
    def write(path: Path, size: int, random: Random) -> None:
        write_gzip(path, dftracer.Job(dftracer.CURRENT, random).process(size), member_bytes)

    return write


def small_files(folder: Path, size: int, random: Random) -> None:
    folder.mkdir(exist_ok=True)
    job = dftracer.Job(dftracer.CURRENT, random)
    for number in range(SMALL_FILES):
        share = int(size / SMALL_FILES * random.uniform(0.2, 1.8))
        write_gzip(folder / f"trace-{number:04}-app.pfw.gz", job.process(share))


def array(step: chrome.Step) -> Writer:
    return lambda path, size, random: write_text(path, chrome.array(step, size, random))


def run_logs(name: str, description: str, *components: timer_logs.Component) -> Workload:
    def write(folder: Path, _: int, random: Random) -> None:
        timer_logs.write_logs(folder, RUN_LOGS, list(components), random)

    return Workload(name, f"{RUN_LOGS:,} run logs: {description}", write, AccessProfiling(), Timers)


def copies_of(um: Path, fms: Path, cice: Path) -> Workload:
    """Real logs, whose other output no generator matches. The peer drops some of their rows."""
    samples = [("um", um.read_bytes()), ("fms", fms.read_bytes()), ("cice", cice.read_bytes())]

    def write(folder: Path, _size: int, _random: Random) -> None:
        folder.mkdir(exist_ok=True)
        for number in range(RUN_LOGS):
            ending, text = samples[number % len(samples)]
            (folder / f"run{number:04}.{ending}").write_bytes(text)

    name = f"copies-{crc32(b''.join(text for _, text in samples)):08x}"
    description = f"{RUN_LOGS:,} run logs: copies of real ones"
    return Workload(name, description, write, AccessProfiling(), Timers, peer_may_drop_rows=True)


LINES = DuckDB("newline_delimited")
ARRAY = DuckDB("array")
PRINTING = Listing("babeltrace2, printing", ("babeltrace2",))

WORKLOADS = [
    Workload("quoted.pfw", "DFTracer to 1.0.4: quoted numbers", plain(dftracer.QUOTED), LINES),
    Workload("inline.pfw", "DFTracer 1.0.5: inline file names", plain(dftracer.INLINE), LINES),
    Workload("numeric.pfw", "DFTracer 1.0.8: numeric hashes", plain(dftracer.NUMERIC_HASHES), LINES),
    Workload("hex.pfw", "DFTracer 2.0: hex hashes", plain(dftracer.HEX_HASHES), LINES),
    Workload("current.pfw", "Current DFTracer: integer phases", plain(dftracer.CURRENT), LINES),
    Workload("sorted.pfw", "Sorted keys, args first", plain(dftracer.SORTED_KEYS), LINES),
    Workload("one-member.pfw.gz", "gzip, one member", compressed(None), LINES),
    Workload("many-members.pfw.gz", "gzip, 16 MiB members", compressed(MEMBER_BYTES), LINES),
    Workload("small-files", f"{SMALL_FILES:,} small gzip files", small_files, LINES),
    Workload("pytorch.json", "PyTorch, several lines an event", array(chrome.pytorch_step), ARRAY),
    Workload("chrome.json", "Chrome JSON on one line", array(chrome.chromium_step), ARRAY),
    Workload("kernel", "CTF kernel trace", ctf.write_kernel_trace, Babeltrace()),
    Workload("kernel", "CTF kernel trace, `events`", ctf.write_kernel_trace, PRINTING, events),
    run_logs("logs", "a third each of UM, FMS and CICE", timer_logs.UM, timer_logs.FMS, timer_logs.CICE),
    run_logs("fms-logs", "FMS alone", timer_logs.FMS),
    run_logs("um-logs", "UM alone", timer_logs.UM),
    run_logs("cice-logs", "CICE alone", timer_logs.CICE),
]
