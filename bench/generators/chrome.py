"""Chrome trace JSON, laid out as PyTorch and as Chromium write it.

Both are bare arrays, with no object around them, because that is the form that DuckDB reads fastest.
"""

import json
from collections.abc import Callable, Iterator
from random import Random

Step = Callable[[Random, int, int], str]  # from a serial number and a start in nanoseconds, to events

STEP_NS = 250_000
OPERATORS = [
    f"{prefix}aten::{name}"
    for prefix in ("", "autograd::engine::evaluate_function: ")
    for name in (
        "add_",
        "mm",
        "addmm",
        "view",
        "empty",
        "copy_",
        "conv2d",
        "native_layer_norm",
        "t",
        "_softmax",
    )
]
KERNELS = [
    f"void at::native::{kernel}<{width}, at::native::{functor}<{scalar}>, at::detail::Array<char*, 3> >(int)"
    for kernel in ("vectorized_elementwise_kernel", "reduce_kernel")
    for width in (2, 4, 128)
    for functor in ("CUDAFunctor_add", "FillFunctor", "MulFunctor")
    for scalar in ("float", "c10::BFloat16")
] + ["ampere_sgemm_128x64_tn", "ncclDevKernel_AllReduce_Sum_f32_RING_LL"]
SHAPES = [
    json.dumps([[32, 2**power, 768][:rank]] * count)
    for power in range(12)
    for rank in (1, 3)
    for count in (1, 2, 4)
]
TASKS = [
    f"{owner}::{method}"
    for owner in ("ThreadControllerImpl", "LayerTreeHost", "V8", "ResourceFetcher", "Document", "Scheduler")
    for method in ("RunTask", "Commit", "UpdateLayers", "Execute", "BeginMainFrame", "recalcStyle", "Poll")
]


def microseconds(nanoseconds: int) -> str:
    return f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"


def duration(random: Random) -> int:
    return min(int(random.lognormvariate(9, 1.5)), STEP_NS - 1000) + 200


def pytorch_step(random: Random, serial: int, start: int) -> str:
    """An operator and, for some, its launch, its kernel and the arrow between them."""
    length = duration(random)
    operator = f"""
  {{
    "ph": "X", "cat": "cpu_op", "name": "{random.choice(OPERATORS)}", "pid": 48213, "tid": 48213,
    "ts": {microseconds(start)}, "dur": {microseconds(length)},
    "args": {{
      "External id": {serial},"Record function id": 0,
      "Input Dims": {random.choice(SHAPES)}, "Ev Idx": {serial}
    }}
  }}"""
    if random.random() < 0.6:
        return operator
    launch, kernel = microseconds(start + length // 4), microseconds(start + length)
    return f"""{operator},
  {{
    "ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 48213, "tid": 48213,
    "ts": {launch}, "dur": {microseconds(length // 2)},
    "args": {{
      "External id": {serial},
      "cbid": 211, "correlation": {serial * 3}
    }}
  }},
  {{
    "ph": "s", "id": {serial * 3}, "pid": 48213, "tid": 48213, "ts": {launch},
    "cat": "ac2g", "name": "ac2g"
  }},
  {{
    "ph": "X", "cat": "kernel", "name": "{random.choice(KERNELS)}", "pid": 0, "tid": 7,
    "ts": {kernel}, "dur": {microseconds(duration(random))},
    "args": {{
      "External id": {serial},
      "queued": 0, "device": 0, "context": 1,
      "stream": 7, "correlation": {serial * 3},
      "registers per thread": {random.randrange(16, 256)},
      "blocks per SM": {random.random() * 40:.6f},
      "grid": [{random.randrange(1, 5000)}, 1, 1],
      "block": [128, 1, 1]
    }}
  }},
  {{
    "ph": "f", "id": {serial * 3}, "pid": 0, "tid": 7, "ts": {kernel},
    "cat": "ac2g", "name": "ac2g", "bp": "e"
  }}"""


def chromium_step(random: Random, serial: int, start: int) -> str:
    """One span or instant, with arguments of several shapes."""
    draw = random.random()
    if draw < 0.5:
        args = "{}"
    elif draw < 0.8:
        args = f'{{"src_file":"base/task/queue_{serial % 97}.cc","src_line":{random.randrange(2000)}}}'
    else:
        args = f'{{"data":{{"frame":"{random.getrandbits(64):016X}","id":{serial},"isMain":true}}}}'
    length = duration(random) // 1000
    phase = (
        f'"ph":"X","dur":{length},"tdur":{length * 3 // 4}' if random.random() < 0.9 else '"ph":"I","s":"t"'
    )
    thread = random.choice((1, 14, 775, 20483))
    category = random.choice(("toplevel", "cc,benchmark", "v8", "devtools.timeline"))
    return (
        f'{{"pid":{9120 + serial % 3},"tid":{thread},"ts":{start // 1000},{phase},'
        f'"cat":"{category}","name":"{random.choice(TASKS)}","tts":{serial * 41},"args":{args}}}'
    )


def array(step: Step, size: int, random: Random) -> Iterator[str]:
    """A JSON array of about `size` bytes, in pieces."""
    serial = 0
    while size > 0:
        start = 5_400_000_000_000_000 + serial * STEP_NS + random.randrange(800)
        piece = ("," if serial else "[") + step(random, serial, start)
        size -= len(piece)
        serial += 1
        yield piece
    yield "]\n"
