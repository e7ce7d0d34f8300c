"""Time `requests` on a generated trace of Triton Inference Server, beside a Python baseline.

The server's own trace_summary.py is in no package. The baseline works as that script does: it parses the file
whole with the json module, merges records by id, and sums each stage by model and version.
"""

import argparse
import json
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any

from bench.contenders import rows_of, run

CORE = (
    "REQUEST_START",
    "QUEUE_START",
    "COMPUTE_START",
    "COMPUTE_INPUT_END",
    "COMPUTE_OUTPUT_START",
    "COMPUTE_END",
    "REQUEST_END",
)
STAGES = {
    "request": ("HTTP_RECV_START", "HTTP_SEND_END"),
    "receive": ("HTTP_RECV_START", "HTTP_RECV_END"),
    "send": ("HTTP_SEND_START", "HTTP_SEND_END"),
    "handler": ("REQUEST_START", "REQUEST_END"),
    "queue": ("QUEUE_START", "COMPUTE_START"),
    "compute": ("COMPUTE_START", "COMPUTE_END"),
    "input": ("COMPUTE_START", "COMPUTE_INPUT_END"),
    "infer": ("COMPUTE_INPUT_END", "COMPUTE_OUTPUT_START"),
    "output": ("COMPUTE_OUTPUT_START", "COMPUTE_END"),
}


def call_records(call: int, model: str, identity: str, stamps: dict[str, int]) -> Iterator[str]:
    for name, ns in stamps.items():
        if name == "REQUEST_START":
            yield f'{{"id":{call},"model_name":"{model}","model_version":1,{identity}}}'
        yield f'{{"id":{call},"timestamps":[{{"name":"{name}","ns":{ns}}}]}}'


def core_stamps(rng: random.Random, start: int) -> dict[str, int]:
    return dict(
        zip(CORE, accumulate([start, *(rng.randrange(1000, 900_000) for _ in CORE[1:])]), strict=True)
    )


def request_records(rng: random.Random, index: int, steps: int) -> Iterator[str]:
    top = 1 + index * (1 + steps)
    start = 10**15 + index * 10**6
    stamps = core_stamps(rng, start)
    if steps:
        stamps = {"REQUEST_START": start, "QUEUE_START": start + 900, "REQUEST_END": start + 2000}
    for step in range(steps):
        own = core_stamps(rng, stamps["REQUEST_END"])
        stamps["REQUEST_END"] = own["REQUEST_END"] + 2000
        yield from call_records(top + 1 + step, f"step{step}", f'"parent_id":{top}', own)
    end = stamps["REQUEST_END"]
    stamps = {"HTTP_RECV_START": start - 90_000, "HTTP_RECV_END": start - 5000} | stamps
    stamps |= {"HTTP_SEND_START": end + 3000, "HTTP_SEND_END": end + 20_000}
    yield from call_records(top, f"model{index % 4}", f'"request_id":"r{index}"', stamps)


def write_trace(path: Path, megabytes: int, steps: int) -> None:
    rng = random.Random(1)
    partial = path.with_suffix(".partial")
    with partial.open("w") as out:
        index = size = 0
        while size < megabytes * 10**6:
            size += out.write(("," if index else "[") + ",".join(request_records(rng, index, steps)))
            index += 1
        out.write("]")
    partial.rename(path)


def baseline(path: Path) -> None:
    calls: dict[int, dict[str, Any]] = defaultdict(dict)
    for record in json.loads(path.read_text()):
        call = calls[record["id"]]
        for stamp in record.get("timestamps", ()):
            call[stamp["name"]] = stamp["ns"]
        if "model_name" in record:
            call["model"] = f"{record['model_name']} {record['model_version']}"
    totals: dict[str, int] = defaultdict(int)
    for call in calls.values():
        for stage, (first, last) in STAGES.items():
            if first in call and last in call:
                totals[f"{call['model']} {stage}"] += call[last] - call[first]
    print(json.dumps(totals))


def measure_pair(binary: Path, path: Path) -> tuple[float, float, float, float]:
    ours, seconds, peak_mib = run(binary, "requests", path, "--format", "json")
    theirs, peer_seconds, peer_mib = run(sys.executable, "-m", "bench.serving", "--baseline", path)
    rows = [row for row in rows_of(ours, "request_stages") if row["stage"] in STAGES]
    if {f"{row['model']} {row['version']} {row['stage']}": row["total_ns"] for row in rows} != json.loads(
        theirs
    ):
        sys.exit(f"{path}: the two disagree")
    return seconds, peak_mib, peer_seconds, peer_mib


def main() -> None:
    if sys.argv[1:2] == ["--baseline"]:
        baseline(Path(sys.argv[2]))
        return
    parser = argparse.ArgumentParser("python -m bench.serving", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path, help="where workloads are kept")
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| What | tracelode | Python baseline | Ratio |\n|---|--:|--:|--:|")
    for what, steps in (("single models", 0), ("ensembles of 3 steps", 3)):
        path = options.folder / f"server-{steps}-{options.megabytes}.json"
        if not path.exists():
            write_trace(path, options.megabytes, steps)
        pairs = [measure_pair(options.binary.resolve(), path) for _ in range(options.runs)]
        seconds, mib, peer_seconds, peer_mib = map(median, zip(*pairs, strict=True))
        ratio = median(pair[2] / pair[0] for pair in pairs)
        print(
            f"| `requests`, {options.megabytes} MB of {what} | {seconds:.2f} s, {mib:.0f} MiB "
            f"| {peer_seconds:.2f} s, {peer_mib:.0f} MiB | {ratio:.0f}x |",
            flush=True,
        )


if __name__ == "__main__":
    main()
