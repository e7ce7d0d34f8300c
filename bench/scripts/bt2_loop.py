"""Reads the start of a CTF trace into lists with python3-bt2. Prints the seconds for each event.

    bt2_loop.py TRACE EVENTS [FIELD | all]

It reads times and names; and one field of the payload, or with `all` the CPU and every field. It prints a
checksum of the times too. Opening the trace is not timed.
"""

import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

import bt2


def plain(field: Any) -> Any:
    """A data frame takes no objects of bt2's."""
    if isinstance(field, bt2._IntegerFieldConst):
        return int(field)
    if isinstance(field, bt2._RealFieldConst):
        return float(field)
    if isinstance(field, Mapping):
        return {name: plain(member) for name, member in field.items()}
    if isinstance(field, Sequence):
        return [plain(element) for element in field]
    return str(field)


def main() -> None:
    wanted, field = int(sys.argv[2]), "".join(sys.argv[3:])
    times: list[int] = []
    names, cpus, payloads = [], [], []
    start = 0.0
    for message in bt2.TraceCollectionMessageIterator(sys.argv[1]):
        if type(message) is not bt2._EventMessageConst:
            continue
        start = start or time.perf_counter()
        event = message.event
        times.append(message.default_clock_snapshot.ns_from_origin)
        names.append(event.name)
        if field == "all":
            cpus.append(int(event.packet.context_field["cpu_id"]))
            payloads.append(plain(event.payload_field))
        elif field:
            payload = event.payload_field
            payloads.append(plain(payload[field]) if field in payload else None)
        if len(times) == wanted:
            break
    print((time.perf_counter() - start) / len(times), sum(times))


if __name__ == "__main__":
    main()
