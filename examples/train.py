"""One rank of a toy training loop, traced by DFTracer: train.py RANK DATA_FOLDER."""

# mypy: allow-untyped-decorators

import os
import sys
import time

from dftracer.python import dft_fn, dftracer

EPOCHS = 2
STEPS = 8
SHARDS = 4
BATCH_BYTES = 64 << 10
CHECKPOINT_BYTES = 1 << 20

rank, folder = int(sys.argv[1]), sys.argv[2]
log = dftracer.initialize_log(logfile=None, data_dir=None, process_id=-1)
log.log_metadata_event("rank", str(rank))
app = dft_fn("app")


@app.log
def load_batch(index: int) -> bytes:
    shard = os.open(f"{folder}/shard-{(rank + index) % SHARDS}.bin", os.O_RDONLY)
    os.lseek(shard, index * BATCH_BYTES, os.SEEK_SET)
    batch = os.read(shard, BATCH_BYTES)
    os.close(shard)
    return batch


@app.log
def forward(batch: bytes) -> int:
    return sum(batch)


@app.log
def backward() -> None:
    # Rank 2 is a straggler, so that the traces hold something to find.
    time.sleep(0.004 if rank == 2 else 0.001)


@app.log
def step(index: int) -> None:
    forward(load_batch(index))
    backward()


@app.log
def checkpoint() -> None:
    model = os.open(f"{folder}/model-{rank}.bin", os.O_WRONLY | os.O_CREAT, 0o644)
    os.write(model, bytes(CHECKPOINT_BYTES))
    os.fsync(model)
    os.close(model)


@app.log
def epoch() -> None:
    for index in range(STEPS):
        step(index)
    checkpoint()


for _ in range(EPOCHS):
    epoch()
log.finalize()
