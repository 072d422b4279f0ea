"""Weighted selection, which is both the weighted median and the exact L1 line search."""

from .jit import Floats, scalar


@scalar
def first_crossing(items: Floats, count: int, slope: float, growth: float) -> tuple[int, bool]:
    """Find where `slope + growth * t + (the gains of the items before t)` reaches zero.

    `items` has one row (time, gain, label) per item; the first `count` rows are reordered.
    Returns how many lead them and are passed, and whether zero is reached at the very next
    one rather than between items. Takes O(count) on average.
    """
    low, high = 0, count
    while low < high:
        last = high - 1
        middle = (low + last) >> 1
        for c in range(3):
            items[middle, c], items[last, c] = items[last, c], items[middle, c]
        pivot, split, earlier = items[last, 0], low, 0.0
        for i in range(low, last):
            time = items[i, 0]
            # Ties alternate, or duplicates would make this quadratic.
            before = (time < pivot) | ((time == pivot) & (i & 1 == 1))
            earlier += items[i, 1] if before else 0.0
            for c in range(3):
                items[i, c], items[split, c] = items[split, c], items[i, c]
            split += before
        for c in range(3):
            items[split, c], items[last, c] = items[last, c], items[split, c]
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
