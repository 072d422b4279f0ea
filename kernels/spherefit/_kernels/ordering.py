"""An order in which neighbours are alike, so that runs of it make good strata."""

import numpy as np
from numpy.typing import NDArray

from .jit import Floats, Ints, kernel, leaf

Keys = NDArray[np.int32]

DIGIT = 13  # bits that one pass of the sort settles
_TOP = 2**20  # the first bit of a cell's coordinate


@leaf
def hilbert_keys(rows: Floats, lengths: Floats, bits: int, cells: Keys, keys: Keys) -> None:
    """The first bits of each column's place on a Hilbert curve, once divided by its length.

    The curve is Skilling's (AIP Conference Proceedings 707, 2004), one bit at a time.
    """
    n, axes = len(keys), min(len(rows), bits)
    for j in range(axes):
        row, cell = rows[j], cells[j]
        for i in range(n):
            ratio = np.float32(row[i]) / np.float32(max(lengths[i], 1.0))
            cell[i] = np.int32((ratio + np.float32(1.0)) * np.float32(_TOP - 1))
    for i in range(n):
        keys[i] = 0
    first = cells[0]
    for bit in range(bits):
        level, cell = np.int32(_TOP >> (bit // axes)), cells[bit % axes]
        below = np.int32(level - 1)
        for i in range(n):
            upper = np.int32(np.int32(cell[i] & level) != 0)
            keys[i] = np.int32(keys[i] << 1) | np.int32((keys[i] ^ upper) & 1)
        if bit // axes == (bits - 1) // axes:
            continue
        if bit % axes == 0:
            for i in range(n):
                first[i] ^= below if np.int32(first[i] & level) else np.int32(0)
            continue
        for i in range(n):
            a, b = first[i], cell[i]
            swap = np.int32(0) if np.int32(b & level) else np.int32((a ^ b) & below)
            first[i], cell[i] = a ^ (below if np.int32(b & level) else swap), b ^ swap


@kernel
def sort_by_key(keys: Keys, bits: int, lengths: Floats, cut: float) -> tuple[Ints, int]:
    """Radix sort. Items whose length is above `cut` go last; also returns how many do not."""
    n, last, kept = len(keys), 2**DIGIT, 0
    order, digits = np.empty(0, np.int64), np.empty(n, np.uint16)
    for shift in range(0, bits, DIGIT):
        starts, before, order = np.zeros(last + 1, np.uint32), order, np.empty(n, np.int64)
        for i in range(n):
            digits[i] = last if lengths[i] > cut else (keys[i] >> shift) & (last - 1)
        for i in range(n):
            starts[digits[i]] += 1
        reached = 0
        for digit in range(last + 1):
            starts[digit], reached = reached, reached + starts[digit]
        kept = starts[last]
        for i in range(n):
            item = np.uint64(before[i] if shift else i)
            digit = digits[item]
            order[starts[digit]] = item
            starts[digit] += 1
    return order, kept
