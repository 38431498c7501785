"""Keeps the allocator from slowing a loop over blocks."""

import numpy as np


def reuse_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses the memory of smaller ones.

    Otherwise it may hand that memory back to the system after every block, and getting it again
    can take longer than the work on it. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(16 << 20, np.uint8)
