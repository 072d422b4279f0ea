"""The search for spheres among other things.

The cloud is halved again and again into *cells*. In some cell a sphere holds much of the points,
however few it holds of all, so a few tuples from each cell are enough to meet it.
"""

import math
from typing import NamedTuple

import numpy as np

from .cloud import take
from .jit import Floats, Ints, State, kernel, leaf, scalar
from .linalg import combine, copy
from .model import Goal
from .rng import uniform
from .shell import fit_plane, gather, mark_within, reframe, settle, zoom
from .sphere import signed_distances
from .tuples import spheres_through
from .verdict import SPHERE, judge, surprise

PATIENCE = 400  # cells to try before a small cloud is called empty
THRESHOLD, SUPPORT = -2, -1  # after the sphere, in a row of findings
_TUPLES = 24  # tried in each cell
_PATCH = 64  # points that score them, at least
_LEAST_SURPRISE = 7.0  # that a cell's best tuple needs to be followed up
_OCTAVES = 24
_EXACTLY_FLAT = 1e-6  # depth over width, about the least that `fit_plane` can tell


class Search(NamedTuple):
    cloud: Floats  # in random order, without missing points
    claimed: Ints  # 1 for the columns on a sphere already found
    goal: Goal
    state: State


@scalar
def shuffle(items: Ints, count: int, state: State) -> None:
    """Move a random choice of `count` items to the front, in random order."""
    for i in range(count):
        other = i + int(uniform(state) * (len(items) - i))
        items[i], items[other] = items[other], items[i]


@kernel
def _shuffled(cloud: Floats, state: State) -> Floats:
    columns, count = np.empty(cloud.shape[1], np.int64), 0
    for i in range(len(columns)):
        columns[count] = i
        count += cloud[len(cloud) - 1, i] > 0.0
    shuffle(columns[:count], count, state)
    return take(cloud, columns[:count], cloud[len(cloud) - 2])


@leaf
def _log_distance(powers: Floats, softness: float) -> float:
    """The sum of the distances' logarithms: a consensus score that needs no threshold."""
    total = 0.0
    for first in range(0, len(powers), _PATCH):
        block, product = powers[first : first + _PATCH], 1.0
        for i in range(len(block)):
            product *= abs(block[i]) + softness
        total += math.log(product)
    return total


@kernel
def _likeliest_threshold(gaps: Floats, depth: float, freedom: int) -> float:
    """The width whose share of the gaps within `depth` is the most surprising; 0 if none is."""
    marks, width = np.empty(len(gaps)), depth
    trials = mark_within(gaps, depth, marks) - freedom
    most, best = _LEAST_SURPRISE, 0.0
    for _ in range(_OCTAVES):
        width *= 0.5
        hits = mark_within(gaps, width, marks) - freedom
        if hits <= 0:
            break
        evidence = surprise(float(hits), float(trials), width / depth)
        if evidence > most:
            most, best = evidence, width
    return best


@kernel
def _propose(search: Search, cell: Ints, sphere: Floats) -> float:
    """Write the cell's best sphere through a tuple. Returns its threshold, or 0 if it is poor."""
    k, goal = len(sphere), search.goal
    patch, frame = zoom(search.cloud, cell[: 2 * max(_PATCH, 8 * k)])
    n, scale = patch.shape[1], frame[k - 2]
    depth, least = math.sqrt(3.0) * fit_plane(patch, patch[k], sphere), math.inf
    if not depth > _EXACTLY_FLAT:
        return 0.0
    tuples, spheres = np.empty((_TUPLES, k - 1), np.int64), np.empty((_TUPLES, k))
    members, gaps = np.arange(n), np.empty(n)
    for row in tuples:
        shuffle(members, k - 1, search.state)
        for j in range(k - 1):
            row[j] = members[j]
    spheres_through(patch, tuples, spheres)
    for trial in spheres:
        if 0.5 * goal.low <= 0.5 * scale / trial[k - 2] <= 2.0 * goal.high:
            combine(patch, 0, trial, gaps)
            score = _log_distance(gaps, 2e-3)
            if score < least:
                least = score
                copy(trial, sphere)
    if least == math.inf:
        return 0.0
    signed_distances(patch, 0, sphere, gaps)
    width = _likeliest_threshold(gaps, depth, k - 1)
    mark_within(gaps, width, gaps)
    if width == 0.0 or not fit_plane(patch, gaps, spheres[0]) > 0.7 * width:
        return 0.0
    local = Goal(True, goal.low / scale, goal.high / scale, goal.cutoff / scale)
    shell = settle(patch, sphere, 1.5 * width, local, n + 1, 2)
    reframe(sphere, frame, False)
    return shell.threshold * shell.scale * scale if shell.inliers else 0.0


@kernel
def _confirm(search: Search, threshold: float, finding: Floats) -> int:
    """Settle and judge the sphere that `finding` begins with. Returns how many points it claims."""
    cloud, k = search.cloud, len(finding) - 2
    sphere = finding[:k]
    for limit in (48 * k, 200 * k):
        shell = settle(cloud, sphere, threshold, search.goal, limit, 25)
        if judge(cloud, sphere, shell) != SPHERE:
            return 0
        threshold = finding[THRESHOLD] = shell.threshold * shell.scale
        if shell.scanned == cloud.shape[1]:
            break
    inliers, _ = gather(cloud, sphere, finding[THRESHOLD], cloud.shape[1])
    finding[SUPPORT], taken, claims = len(inliers), 0, 0
    for column in inliers:
        taken += search.claimed[column]
    if 2 * taken > len(inliers):
        return 0
    for column in gather(cloud, sphere, 2.0 * finding[THRESHOLD], cloud.shape[1])[0]:
        claims += 1 - search.claimed[column]
        search.claimed[column] = 1
    return claims


@scalar
def _drop_claimed(claimed: Ints, cell: Ints) -> int:
    count = 0
    for column in cell:
        cell[count] = column
        count += 1 - claimed[column]
    return count


@scalar
def _halve(search: Search, cell: Ints, scratch: Ints) -> int:
    """Split the cell across a long side, keeping its order. Returns the size of the first part."""
    cloud, pilot = search.cloud, cell[:16]
    axis, longest, cut = 0, -1.0, 0.0
    for j in range(len(cloud) - 3):
        mean = length = 0.0
        for column in pilot:
            mean += cloud[j, column] / len(pilot)
        for column in pilot:
            length += abs(cloud[j, column] - mean)
        if length > longest:
            axis, longest, cut = j, length, mean
    row, below, above = cloud[axis], 0, 0
    for column in cell:
        cell[below] = scratch[above] = column
        below += row[column] < cut
        above += not row[column] < cut
    for i in range(above):
        cell[below + i] = scratch[i]
    return below if below and above else len(cell) // 2


@scalar
def _rank(findings: Floats, count: int) -> None:
    """Move the last of `count` rows up to its place, by support."""
    for row in range(count - 1, 0, -1):
        if findings[row, SUPPORT] <= findings[row - 1, SUPPORT]:
            break
        for j in range(findings.shape[1]):
            findings[row, j], findings[row - 1, j] = findings[row - 1, j], findings[row, j]


@kernel
def find_spheres(cloud: Floats, goal: Goal, wanted: int, patience: int, state: State) -> Floats:
    """The `wanted` spheres with the most inliers, or as many as there are, best first.

    Each row is a sphere, its THRESHOLD and its SUPPORT (the number of inliers), in the cloud's
    frame. Weights only mark missing points. `goal` gives the bounds on the radius, and as its
    cutoff the least threshold. The cloud is halved afresh until `patience` cells have been tried.
    """
    k, cloud = len(cloud) - 1, _shuffled(cloud, state)
    n = cloud.shape[1]
    search = Search(cloud, np.zeros(n, np.int64), goal, state)
    findings, count = np.empty((min(wanted, n // k) + 1, k + 2)), 0
    order, scratch = np.empty(n, np.int64), np.empty(n, np.int64)
    cells = np.empty((2 * n + 1, 2), np.int64)  # a queue of ranges in `order`
    head = tail = tried = 0
    free, to_beat = n, float(k)
    while free > to_beat:
        if head == tail:
            # A sphere with a larger share of the points is met sooner.
            if tried > min(patience, 4.0 * (n / to_beat) ** 2):
                break
            for i in range(n):
                order[i] = i
            shuffle(order, n if tried else 0, state)
            cells[0, 0], cells[0, 1], head, tail = 0, n, 0, 1
        first, cell = cells[head, 0], order[cells[head, 0] : cells[head, 1]]
        cell, head, tried = cell[: _drop_claimed(search.claimed, cell)], head + 1, tried + 1
        threshold = _propose(search, cell, findings[count, :k]) if len(cell) > k else 0.0
        claims = _confirm(search, threshold, findings[count]) if threshold > 0.0 else 0
        if claims:
            _rank(findings, count + 1)
            free, count = free - claims, min(count + 1, len(findings) - 1)
            to_beat = findings[count - 1, SUPPORT] if count == wanted else to_beat
        if len(cell) >= max(6 * k, to_beat / 2) and free > to_beat:
            middle = first + _halve(search, cell, scratch)
            cells[tail, 0], cells[tail, 1] = first, middle
            cells[tail + 1, 0], cells[tail + 1, 1] = middle, first + len(cell)
            tail += 2
    return findings[:count]
