"""A kernel trace laid out as LTTng writes it: a stream for each CPU, in packets of 1 MiB."""

import struct
from collections.abc import Iterator
from pathlib import Path
from random import Random

CPUS = 4
PACKET_BYTES = 1 << 20
MAGIC = 0xC1FC1FC1
PACKET_HEAD = struct.Struct("<IQQQQQI")
EVENT_HEADER = struct.Struct("<HI")
DISTINCT_PAYLOADS = 4096

PREAMBLE = """/* CTF 1.8 */
typealias integer { size = 8; encoding = UTF8; } := letter;
typealias integer { size = 16; } := u16;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 32; signed = true; } := s32;
typealias integer { size = 64; } := u64;
typealias integer { size = 64; signed = true; } := s64;
typealias integer { size = 32; map = clock.monotonic.value; } := time32;
typealias integer { size = 64; map = clock.monotonic.value; } := time64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
env { hostname = "node1"; domain = "kernel"; };
clock { name = "monotonic"; freq = 1000000000; offset = 1790000000000000000; };
stream {
    packet.context := struct {
        time64 timestamp_begin; time64 timestamp_end; u64 content_size; u64 packet_size;
        u64 packet_seq_num; u32 cpu_id;
    };
    event.header := struct {
        enum : u16 { compact = 0 ... 65534, extended = 65535 } id;
        variant <id> {
            struct { time32 timestamp; } compact;
            struct { u32 id; time64 timestamp; } extended;
        } v;
    } align(8);
};
"""

# Name, how often it occurs, and its fields.
EVENTS = [
    ("sched_switch", 8, "comm prev_comm, s32 prev_tid, s64 prev_state, comm next_comm, s32 next_tid"),
    ("sched_waking", 6, "comm comm, s32 tid, s32 prio, s32 target_cpu"),
    ("syscall_entry_read", 12, "u32 fd, u64 count"),
    ("syscall_exit_read", 12, "s64 ret, u64 buf"),
    ("syscall_entry_write", 10, "u32 fd, u64 buf, u64 count"),
    ("syscall_exit_write", 10, "s64 ret"),
    ("syscall_entry_openat", 3, "s32 dfd, string filename, s32 flags"),
    ("syscall_exit_openat", 3, "s64 ret"),
    ("kmem_mm_page_alloc", 14, "u64 page, u64 pfn, u32 order, u32 gfp_flags"),
    ("kmem_mm_page_free", 12, "u64 page, u64 pfn, u32 order"),
    ("irq_handler_entry", 2, "s32 irq, string name"),
    ("irq_softirq_entry", 4, "u32 vec"),
]


def fields_of(text: str) -> list[list[str]]:
    return [field.split() for field in text.split(", ")]


def metadata() -> str:
    blocks = []
    for number, (name, _, fields) in enumerate(EVENTS):
        members = "".join(
            f"letter _{field}[16]; " if kind == "comm" else f"{kind} _{field}; "
            for kind, field in fields_of(fields)
        )
        blocks.append(f'event {{ name = "{name}"; id = {number}; fields := struct {{ {members}}}; }};\n')
    return PREAMBLE + "".join(blocks)


def value(kind: str, random: Random) -> bytes:
    if kind == "comm":
        return f"worker/{random.randrange(64)}".encode().ljust(16, b"\0")
    if kind == "string":
        return f"/data/{random.randrange(10**6)}.bin\0".encode()
    bits = int(kind[1:])
    return random.getrandbits(random.choice([3, 10, 16, bits - 1])).to_bytes(bits // 8, "little")


def events(random: Random) -> Iterator[tuple[int, bytes]]:
    numbers = random.choices(range(len(EVENTS)), [weight for _, weight, _ in EVENTS], k=DISTINCT_PAYLOADS)
    pool = [(n, b"".join(value(kind, random) for kind, _ in fields_of(EVENTS[n][2]))) for n in numbers]
    while True:
        yield from random.choices(pool, k=DISTINCT_PAYLOADS)


def packets(cpu: int, random: Random) -> Iterator[bytes]:
    clock = begin = sequence = 0
    body = bytearray()
    for number, payload in events(random):
        size = PACKET_HEAD.size + len(body)
        if size + EVENT_HEADER.size + len(payload) > PACKET_BYTES:
            head = PACKET_HEAD.pack(MAGIC, begin, clock, size * 8, PACKET_BYTES * 8, sequence, cpu)
            yield (head + body).ljust(PACKET_BYTES, b"\0")
            begin, sequence, body = clock, sequence + 1, bytearray()
        clock += 200 + random.getrandbits(12)
        body += EVENT_HEADER.pack(number, clock & 0xFFFFFFFF) + payload


def write_kernel_trace(folder: Path, size: int, random: Random) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "metadata").write_text(metadata())
    for cpu in range(CPUS):
        stream = packets(cpu, random)
        with (folder / f"channel0_{cpu}").open("wb") as file:
            for _ in range(max(1, size // CPUS // PACKET_BYTES)):
                file.write(next(stream))
