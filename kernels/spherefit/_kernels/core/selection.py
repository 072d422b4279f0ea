"""Selection: by sign, and by weight, which is both the median and the exact L1 line search."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..runtime.jit import Floats, Ints, inlined, leaf, scalar


@leaf
def list_positive(values: Floats, out: Ints) -> int:
    """Write the places of the positive values, and return how many. Quick when they are few."""
    found = 0
    for start in range(0, len(values), 64):
        run, bits = values[start : start + 64], np.int64(0)
        for i in range(len(run)):
            bits |= np.int64(run[i] > 0.0) << i
        while bits:
            out[found] = start + trailing_zeros(bits)
            found += 1
            bits &= bits - 1
    return found


@inlined
def _swap(items: Floats, a: int, b: int) -> None:
    first, second = np.uint64(a), np.uint64(b)
    for c in range(3):
        items[first, c], items[second, c] = items[second, c], items[first, c]


@scalar
def first_crossing(items: Floats, count: int, slope: float, growth: float) -> tuple[int, bool]:
    """Find where `slope + growth * t + (the gains of the items before t)` reaches zero.

    `items` has one row (time, gain, label) per item; the first `count` rows are reordered.
    Returns how many lead them and are passed, and whether zero is reached at the very next
    one rather than between items. Takes O(count) on average.
    """
    low, high = 0, count
    while low < high:
        _swap(items, low, (low + high) >> 1)
        pivot, left, split, earlier = items[low, 0], low + 1, high - 1, 0.0
        while True:
            while left <= split and items[left, 0] < pivot:
                earlier += items[left, 1]
                left += 1
            while items[split, 0] > pivot:
                split -= 1
            if left >= split:
                earlier += items[left, 1] if left == split else 0.0
                break
            _swap(items, left, split)
            earlier += items[left, 1]
            left += 1
            split -= 1
        _swap(items, low, split)
        if slope + earlier + growth * pivot >= 0.0 and (split > low or growth > 0.0):
            high = split
            continue
        slope += earlier + items[split, 1]
        if slope + growth * pivot >= 0.0:
            return split, True
        low = split + 1
    return low, growth == 0.0 and low < count


@scalar
def quantile(items: Floats, count: int, mass: float) -> float:
    """The least value (column 0) up to which the weights (column 1) add up to `mass`."""
    passed, _ = first_crossing(items, count, -mass, 0.0)
    return items[min(passed, count - 1), 0]
