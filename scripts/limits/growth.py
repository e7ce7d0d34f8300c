"""Inputs that are tried at a tenth of their size and in full."""

from dataclasses import dataclass

from limits import inputs
from limits.inputs import MIB, Maker, edge, launch, many_files, one_file, read, request, span

# Bytes that a command may hold for a key, with its sorted events. docs/limits.md has the usual costs.
KEY_BYTES = {
    "stats": 150,
    "index": 250,
    "top": 300,
    "events": 300,
    "tree": 300,
    "export": 450,
    "io": 550,
    "gpu": 600,
    "cpu": 600,
    "diff": 1000,
    "sched": 1300,
    "requests": 500,
    "IN": 1400,
    "report": 1400,
}
BASE_MIB = 32


@dataclass
class Growth:
    count: int
    make: Maker
    commands: list[str]  # of several with "; " between, the last is measured; out/ is emptied after each
    more_bytes: int = 0  # what each thing of this kind costs in any command
    memory_mib: int = 0  # for an input with few keys: what --memory gives

    def most_mib(self, command: str) -> float:
        return BASE_MIB + (self.memory_mib or self.count * (KEY_BYTES[command] + self.more_bytes) / MIB)


def indexed(command: str) -> str:
    return f"index IN --index-dir index; {command} IN --index-dir index"


SURVEYS = ["stats IN", "top IN", "events IN --format csv -o /dev/null", "tree IN", "diff IN IN", "IN"]
WRITERS = [
    "report IN -o out/a.html",
    *(f"export IN -o out/a.{end}" for end in ("json", "pfw", "folded", "hatchet")),
]
INDEXED = ["index IN --index-dir out", *(indexed(name) for name in ("stats", "top", "tree"))]
ALL = SURVEYS + WRITERS + INDEXED
# Twice, so that it meets parts that exist.
SPLIT = "; ".join(["export IN --split 64KiB -o part.json"] * 2)
LISTS = ["top IN --format csv", "tree IN --format csv"]
IO = ["io IN", indexed("io")]
GPU = ["gpu IN", "gpu IN --kernels", "IN", "report IN -o out/a.html"]

EXPORT = "export IN -o /dev/null --format chrome"
CTF = ["stats IN", "events IN -o /dev/null", "cpu IN", "sched IN", "IN"]
BOUNDED = [*SURVEYS, "io IN", "gpu IN", WRITERS[0], EXPORT, *INDEXED]

GROWTH = {
    "events": Growth(
        25 * 10**6, inputs.long_run, [f"{words} --memory 64MiB" for words in BOUNDED], memory_mib=64
    ),
    "names": Growth(10**6, one_file(lambda i: span(f"function_{i}", i)), ALL),
    "listed-names": Growth(10**6, one_file(lambda i: span(f"function_{i}", i)), LISTS, 150),
    "hashed-names": Growth(
        10**6, one_file(lambda i: span(f"{i * 0x9E3779B97F4A7C15 % 2**64:x}", i)), SURVEYS
    ),
    "threads": Growth(10**6, one_file(lambda i: read(i, tid=i)), [*ALL, *IO, "top IN --by tid"]),
    "processes": Growth(10**6, one_file(lambda i: read(i, pid=i)), [*ALL, *IO]),
    "files-read": Growth(10**6, one_file(lambda i: read(i, file=i)), [*ALL, *IO, "top IN --by file"]),
    "keys": Growth(10**6, one_file(lambda i: span("f", i, args=f'"key{i}":1')), ALL),
    "paired-threads": Growth(10**6, one_file(lambda i: "".join(edge(p, i, f'"tid":{i}') for p in "BE")), ALL),
    "async-ids": Growth(10**6, one_file(lambda i: "".join(edge(p, i, f'"id":{i}') for p in "be")), ALL),
    "open-begins": Growth(10**6, one_file(lambda i: edge("B", i, f'"tid":{i}')), ALL, 150),
    "kernels": Growth(10**6, one_file(lambda i: launch(i, f"kernel_{i}")), GPU),
    "streams": Growth(10**6, one_file(lambda i: launch(i, tid=i, stream=i)), GPU),
    "models": Growth(10**6, one_file(lambda i: request(i, f"m{i}")), ["requests IN", "tree IN", "IN"], 2400),
    "files": Growth(
        10**5, many_files(lambda i: read(i, i, i) * 3), [*ALL, *IO, "stats IN --per-file", SPLIT], 1500
    ),
    "folders": Growth(10**5, many_files(lambda i: read(i, i, i)[:-1] + "\n{", 1), [*SURVEYS, *INDEXED], 2000),
    "ranks": Growth(10**5, many_files(launch), GPU, 2100),
    "kernel-threads": Growth(10**6, inputs.kernel_threads, CTF),
    "exported-threads": Growth(10**6, inputs.kernel_threads, [EXPORT], 400),
    "kernel-streams": Growth(10**5, inputs.kernel_streams, [*CTF, EXPORT], 26 << 10),
}
