"""Keeps a worker's freed memory for its next step.

Left alone, allocators return it to the system, which has to clear it again. That takes a tenth or more of a
busy worker's time.
"""

import ctypes
import gc
import platform

import pyarrow as pa

_MIB = 2**20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_STEP_MIB = 128
"""About what the objects of a full step take."""
_pins: list[bytes] = []


def prepare_for_steps() -> None:
    # A step makes tens of thousands of short-lived objects and few cycles.
    gc.freeze()
    gc.set_threshold(200_000)
    # CPython unmaps an arena of 1 MiB once it is empty, so each keeps an object or two.
    _pins[:] = [bytes(464) for _ in range(_STEP_MIB * 2048)][::1024]
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 256 * _MIB)
        mallopt(_M_MMAP_THRESHOLD, 32 * _MIB)
        mallopt(_M_ARENA_MAX, 1)
        pa.set_memory_pool(pa.system_memory_pool())
