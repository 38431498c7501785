"""Keeps the allocators from slowing a loop over blocks, and within a cap on memory."""

import os
import resource
import sys

import numpy as np


def address_space() -> int:
    """How many bytes this process may map, which `ulimit -v` and some job schedulers cap."""
    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return sys.maxsize if cap == resource.RLIM_INFINITY else cap


def spare_address_space() -> None:
    """Arrow's own allocator reserves a gigabyte at once. It is chosen when Arrow is imported."""
    if address_space() < sys.maxsize:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def reuse_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses the memory of smaller ones.

    Otherwise it may hand that memory back to the system after every block, and getting it again
    can take longer than the work on it. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(16 << 20, np.uint8)
