"""NVIDIA's libraries, as Python environments have them."""

import ctypes
import glob
import os
import sys

# CUPTI must be no older than the program's CUDA, so PyTorch's wheels come before Triton's copy.
_PLACES = ("nvidia/cu[0-9]*/lib", "nvidia/cuda_cupti/lib", "triton/backends/nvidia/lib/cupti")


def has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def find_cupti() -> str | None:
    for place in _PLACES:
        for folder in sys.path:
            if found := glob.glob(os.path.join(glob.escape(folder), place, "libcupti.so.[0-9][0-9]")):
                return max(found)
    return None
