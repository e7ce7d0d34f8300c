"""A trace as Triton Inference Server writes it."""

from collections.abc import Iterator
from itertools import accumulate
from random import Random

CORE = (
    "REQUEST_START",
    "QUEUE_START",
    "COMPUTE_START",
    "COMPUTE_INPUT_END",
    "COMPUTE_OUTPUT_START",
    "COMPUTE_END",
    "REQUEST_END",
)


def call_records(call: int, model: str, identity: str, stamps: dict[str, int]) -> Iterator[str]:
    for name, ns in stamps.items():
        if name == "REQUEST_START":
            yield f'{{"id":{call},"model_name":"{model}","model_version":1,{identity}}}'
        yield f'{{"id":{call},"timestamps":[{{"name":"{name}","ns":{ns}}}]}}'


def core_stamps(random: Random, start: int) -> dict[str, int]:
    return dict(
        zip(CORE, accumulate([start, *(random.randrange(1000, 900_000) for _ in CORE[1:])]), strict=True)
    )


def request_records(random: Random, index: int, steps: int) -> Iterator[str]:
    top = 1 + index * (1 + steps)
    start = 10**15 + index * 10**6
    stamps = core_stamps(random, start)
    if steps:
        stamps = {"REQUEST_START": start, "QUEUE_START": start + 900, "REQUEST_END": start + 2000}
    for step in range(steps):
        own = core_stamps(random, stamps["REQUEST_END"])
        stamps["REQUEST_END"] = own["REQUEST_END"] + 2000
        yield from call_records(top + 1 + step, f"step{step}", f'"parent_id":{top}', own)
    end = stamps["REQUEST_END"]
    stamps = {"HTTP_RECV_START": start - 90_000, "HTTP_RECV_END": start - 5000} | stamps
    stamps |= {"HTTP_SEND_START": end + 3000, "HTTP_SEND_END": end + 20_000}
    yield from call_records(top, f"model{index % 4}", f'"request_id":"r{index}"', stamps)


def text(steps: int, size: int, random: Random) -> Iterator[str]:
    """Each request is an ensemble of so many steps, or with 0 a single model."""
    index = written = 0
    while written < size:
        piece = ("," if index else "[") + ",".join(request_records(random, index, steps))
        yield piece
        written += len(piece)
        index += 1
    yield "]"
