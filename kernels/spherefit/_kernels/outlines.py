"""Subpixel points on the edges of an image, or on the crests of its bright ridges.

Kernels take `planes`, a smoothed (channels, height, width) float32 image.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .jit import inlined, kernel, leaf, scalar

Singles = NDArray[np.float32]

X, Y, NORMAL_X, NORMAL_Y, STRENGTH = range(5)  # columns of `points`
MARGIN = 2  # no point lies nearer the border
_LEAST_PEAKED = math.exp(1.0 / 3.0**2)  # blurrier edges are left to a coarser level of the pyramid
_RUN = 32  # pixels that are passed over at once where the image is calm


class Outline(NamedTuple):
    """At most one point per pixel. An edge's normal points to its brighter side."""

    points: Singles
    index: NDArray[np.int32]  # for each pixel, the row of its point, or -1
    least: float  # no point is weaker


@inlined
def gradient_energy(planes: Singles, y: int, x: int) -> float:
    """Four times the squared gradient, summed over the channels."""
    total = 0.0
    for c in range(len(planes)):
        across = planes[c, y, x + 1] - planes[c, y, x - 1]
        down = planes[c, y + 1, x] - planes[c, y - 1, x]
        total += across * across + down * down
    return total


@leaf
def _row_energy(planes: Singles, y: int, out: Singles) -> None:
    inner = out[1:]
    for x in range(len(out)):
        out[x] = 0.0
    for c in range(len(planes)):
        left, right = planes[c, y], planes[c, y, 2:]
        above, below = planes[c, y - 1, 1:], planes[c, y + 1, 1:]
        for x in range(planes.shape[2] - 2):
            across, down = right[x] - left[x], below[x] - above[x]
            inner[x] += across * across + down * down


@inlined
def _direction(planes: Singles, y: int, x: int) -> tuple[float, float]:
    """The gradient of the channel that changes most, so that equally bright colours differ."""
    best = best_across = best_down = 0.0
    for c in range(len(planes)):
        across = planes[c, y, x + 1] - planes[c, y, x - 1]
        down = planes[c, y + 1, x] - planes[c, y - 1, x]
        # The handicap keeps the sign steady where one channel rises as fast as another falls.
        energy = (across * across + down * down) * (1.0 - 0.11 * c)
        if energy > best:
            best, best_across, best_down = energy, across, down
    return best_across, best_down


@inlined
def _store(point: Singles, x: int, y: int, shift: float, across: float, down: float) -> None:
    sideways, shrink = abs(across) >= abs(down), 1.0 / math.sqrt(across * across + down * down)
    point[X], point[Y] = (x + shift, y + 0.0) if sideways else (x + 0.0, y + shift)
    point[NORMAL_X], point[NORMAL_Y] = across * shrink, down * shrink


@inlined
def _run_edges(
    planes: Singles,
    y: int,
    start: int,
    energies: Singles,
    floor: float,
    outline: Outline,
    count: int,
) -> int:
    """Add the peaks of the gradient along the nearer axis, as Devernay (1995) places them."""
    above, row, below = energies[(y - 1) % 3], energies[y % 3], energies[(y + 1) % 3]
    for x in range(start, min(start + _RUN, planes.shape[2] - MARGIN)):
        peak = row[np.uint64(x)]
        if peak <= floor:
            continue
        if peak < max(row[x - 1], row[x + 1]) and peak < max(above[x], below[x]):
            continue
        across, down = _direction(planes, y, x)
        sideways = abs(across) >= abs(down)
        before, after = (row[x - 1], row[x + 1]) if sideways else (above[x], below[x])
        if not (peak > before and peak >= after) or count == len(outline.points):
            continue
        rise, fall = peak / max(before, 1e-3 * peak), peak / max(after, 1e-3 * peak)
        if rise * fall > _LEAST_PEAKED:
            # A blurred step has a Gaussian gradient: a parabola in its logarithm.
            rise, fall = math.log(rise), math.log(fall)
            _store(outline.points[count], x, y, 0.5 * (rise - fall) / (rise + fall), across, down)
            outline.points[count, STRENGTH] = 0.5 * math.sqrt(peak)
            outline.index[y, x] = count
            count += 1
    return count


@leaf
def _row_edges(
    planes: Singles, y: int, energies: Singles, floor: float, outline: Outline, count: int
) -> int:
    for start in range(MARGIN, planes.shape[2] - MARGIN, _RUN):
        run, steep = energies[y % 3, start:], False
        for i in range(_RUN):
            steep |= run[i] > np.float32(floor)
        if steep:
            count = _run_edges(planes, y, start, energies, floor, outline, count)
    return count


@kernel
def find_edges(planes: Singles, outline: Outline) -> int:
    """Fill a blank outline with the image's edges, and return how many points."""
    _, height, width = planes.shape
    energies, count = np.empty((3, width + _RUN), np.float32), 0
    for y in range(MARGIN - 1, height - MARGIN + 1):
        _row_energy(planes, y, energies[y % 3])
        if y > MARGIN:
            count = _row_edges(planes, y - 1, energies, 4.0 * outline.least**2, outline, count)
    return count


@scalar
def find_crests(planes: Singles, outline: Outline) -> int:
    """Likewise for the ridges of the first plane that stand above both their sides."""
    image, count = planes[0], 0
    for y in range(MARGIN, image.shape[0] - MARGIN):
        left, row, right = image[y], image[y, 2:], image[y, 4:]
        above, below = image[y - 2, 2:], image[y + 2, 2:]
        for i in range(image.shape[1] - 2 * MARGIN):
            peak, x = row[i], i + MARGIN
            height = peak - min(max(left[i], right[i]), max(above[i], below[i]))
            if height <= outline.least or count == len(outline.points):
                continue
            xx = 2.0 * peak - image[y, x - 1] - image[y, x + 1]
            yy = 2.0 * peak - image[y - 1, x] - image[y + 1, x]
            xy = image[y + 1, x - 1] + image[y - 1, x + 1]
            xy = 0.25 * (xy - image[y + 1, x + 1] - image[y - 1, x - 1])
            rise = peak - (image[y, x - 1] if xx >= yy else image[y - 1, x])
            fall = max(xx, yy) - rise
            if rise > 0.0 and fall >= 0.0:
                sharpest = 0.5 * (xx + yy) + math.sqrt(0.25 * (xx - yy) ** 2 + xy * xy)
                across, down = (sharpest - yy, xy) if xx >= yy else (xy, sharpest - xx)
                shift = 0.5 * (rise - fall) / (rise + fall)
                _store(outline.points[count], x, y, shift, across + 1e-30, down)
                outline.points[count, STRENGTH] = height
                outline.index[y, x] = count
                count += 1
    return count
