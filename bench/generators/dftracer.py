"""DFTracer traces of a training job, in each generation of the format.

Encoding every record would be slow, so a stock of episodes is encoded once, as templates. A process plays
them in random order, with fresh ids, times and durations.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

Args = dict[str, object]

EPISODES = 1500
EPOCH_US = 1_760_000_000_000_000
HOST = "node0417"
REGIONS = [
    f"{owner}.{method}"
    for owner in ("NPZReader", "HDF5Reader", "TorchDataset", "Checkpointing", "Trainer")
    for method in ("open", "get_sample", "read_index", "__getitem__", "preprocess", "finalize")
]


@dataclass(frozen=True)
class Dialect:
    make_hash: Callable[[Random], int | str] | None  # None keeps names inline
    opening: str = "[\n"
    closing: str = ""
    quoted: bool = False
    levels: bool = False
    integer_phases: bool = False
    sorted_keys: bool = False


def hex_hash(random: Random) -> str:
    return f"{random.getrandbits(64):016x}"


QUOTED = Dialect(None, quoted=True)
INLINE = Dialect(None, levels=True)
NUMERIC_HASHES = Dialect(lambda random: random.getrandbits(64), closing="]\n", levels=True)
HEX_HASHES = Dialect(hex_hash, closing="]\n")
CURRENT = Dialect(hex_hash, opening="", integer_phases=True)
SORTED_KEYS = Dialect(hex_hash, opening="", integer_phases=True, sorted_keys=True)


@dataclass(frozen=True)
class Episode:
    """One file's calls, from its opening to its closing."""

    definition: str
    calls: list[tuple[str, int]]  # a template, and its typical duration
    region: str


def file_calls(random: Random) -> Iterator[tuple[str, str, Args]]:
    """The name, category and arguments of each call on one file."""
    descriptor = random.randrange(3, 130)
    size = random.choice((8, 512, 4096, 65536, 262144, 4194304))
    repeats = range(random.randrange(1, 24))
    if random.random() < 0.15:
        yield "fopen64", "STDIO", {"mode": "rb"}
        for _ in repeats:
            yield "fread", "STDIO", {"size": 1, "count": size, "ret": random.randint(0, size)}
        yield "fclose", "STDIO", {"ret": 0}
        return
    yield random.choice(("__xstat64", "access", "__lxstat")), "POSIX", {"ret": random.choice((0, 0, -1))}
    yield "open64", "POSIX", {"flags": random.choice((0, 577, 524288)), "ret": descriptor}
    name = random.choice(("read", "read", "pread64", "write", "pwrite64"))
    for _ in repeats:
        offset = size * random.randrange(2000)
        args: Args = {"fd": descriptor, "count": size, "ret": random.choice((size, size, size // 3))}
        if name.startswith("p"):
            args["offset"] = offset
        elif random.random() < 0.3:
            yield "lseek64", "POSIX", {"fd": descriptor, "offset": offset, "whence": 0, "ret": offset}
        yield name, "POSIX", args
    yield "close", "POSIX", {"fd": descriptor, "ret": 0}


class Job:
    def __init__(self, dialect: Dialect, random: Random) -> None:
        self.dialect = dialect
        self.random = random
        self.host, self.host_definition = self.refer("HH", "hhash", "hostname", HOST)
        self.episodes = [self.episode(number) for number in range(EPISODES)]

    def template(self, record: Args) -> str:
        """A line for the % operator, in which a value such as "$ts" has become a field."""
        text = json.dumps(record, separators=(",", ":"), sort_keys=self.dialect.sorted_keys)
        return re.sub(r'"\$(\w+)"', r'"%(\1)d"' if self.dialect.quoted else r"%(\1)d", text) + "\n"

    def refer(self, kind: str, hash_key: str, inline_key: str, name: str) -> tuple[Args, str]:
        """The argument that stands for a name, and the record that defines it, if any."""
        if not self.dialect.make_hash:
            return {inline_key: name}, ""
        value = self.dialect.make_hash(self.random)
        record: Args = {"name": kind, "cat": "dftracer", "pid": "$pid", "tid": "$tid"}
        record |= {"type": 1, "ph": 4} if self.dialect.integer_phases else {"ph": "M"}
        host = {hash_key: value} if kind == "HH" else self.host
        return {hash_key: value}, self.template(record | {"args": host | {"name": name, "value": value}})

    def event(self, name: str, category: str, args: Args) -> str:
        if self.dialect.quoted:
            args = {
                key: str(value) if key in ("ret", "count", "offset") else value for key, value in args.items()
            }
        if self.dialect.levels:
            args = args | {"level": self.random.randrange(1, 5), "p_idx": "$parent"}
        members = list(args.items())
        # The tracer keeps arguments in a hash map, so one call comes with several key orders.
        turn = self.random.choice((0, 0, 1, 2))
        args = self.host | dict(members[turn:] + members[:turn])
        record: Args = {"id": "$id", "name": name, "cat": category}
        record |= {"pid": "$pid", "tid": "$tid", "ts": "$ts", "dur": "$dur"}
        layer = 6 if name in REGIONS else 3
        record |= {"type": layer, "ph": 1} if self.dialect.integer_phases else {"ph": "X"}
        return self.template(record | {"args": args})

    def episode(self, number: int) -> Episode:
        random = self.random
        path = f"/lustre/project/{random.choice(('data/train', 'data/valid', 'checkpoint'))}/img_{number}.npz"
        file, definition = self.refer("FH", "fhash", "fname", path)
        calls = [
            (self.event(name, category, args | file), int(random.lognormvariate(3, 2)) + 1)
            for name, category, args in file_calls(random)
        ]
        progress: Args = {"epoch": random.randrange(12), "step": random.randrange(5000), "image_idx": number}
        return Episode(definition, calls, self.event(random.choice(REGIONS), "data_loader", progress))

    def process(self, size: int) -> Iterator[str]:
        """One process's trace of about `size` bytes, in pieces of whole lines."""
        random = self.random
        pid = random.randrange(1000, 4_000_000)
        fields = {"id": 0, "pid": pid, "tid": pid, "ts": EPOCH_US + random.randrange(10**7)}
        defined = set()
        yield self.dialect.opening + self.host_definition % fields
        while size > 0:
            episode = random.choice(self.episodes)
            fields["tid"] = pid + random.randrange(4)
            fields["parent"] = fields["id"]
            lines = [] if episode.definition in defined else [episode.definition % fields]
            defined.add(episode.definition)
            start = fields["ts"]
            for template, typical in episode.calls:
                fields["id"] += 1
                fields["dur"] = int(typical * (0.5 + random.random()))
                lines.append(template % fields)
                fields["ts"] += fields["dur"] + 3
            # A record is written when its call ends, so the region follows its children.
            region = {"id": fields["parent"], "parent": -1, "ts": start, "dur": fields["ts"] - start}
            lines.append(episode.region % (fields | region))
            fields["id"] += 1
            piece = "".join(lines)
            size -= len(piece)
            yield piece
        yield self.dialect.closing
