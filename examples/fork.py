"""A parent and a forked child write to one file, traced by DFTracer: fork.py DATA_FOLDER."""

import os
import sys

from dftracer.python import dftracer

log = dftracer.initialize_log(logfile=None, data_dir=None, process_id=-1)


def append(size: int, times: int) -> None:
    shared = os.open(f"{sys.argv[1]}/shared.bin", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    for _ in range(times):
        os.write(shared, bytes(size))
    os.close(shared)


append(100, 2)
if os.fork():
    os.wait()
    append(100, 1)
else:
    append(7, 5)
log.finalize()
