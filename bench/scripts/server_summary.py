"""Sum each stage of a trace of Triton Inference Server by model, and print the seconds and a checksum.

The server's own trace_summary.py is in no package. This baseline works as that script does: it parses the
file whole with the json module, and merges records by id.
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any
from zlib import crc32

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


def stage_totals(path: Path) -> dict[str, int]:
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
    return totals


def checksum(totals: dict[str, int]) -> int:
    return crc32(json.dumps(totals, sort_keys=True).encode())


def main() -> None:
    start = time.perf_counter()
    totals = stage_totals(Path(sys.argv[1]))
    print(time.perf_counter() - start, checksum(totals))


if __name__ == "__main__":
    main()
