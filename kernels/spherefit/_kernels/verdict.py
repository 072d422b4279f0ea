"""Whether a shell is a sphere, or something else that a sphere can be laid through.

Each test rules out one other explanation. All compare the shell with itself and with its
surroundings, so none depends on units.
"""

import math

import numpy as np

from .jit import Floats, kernel, leaf, scalar
from .linalg import combine, dot
from .shell import SIGMAS, Shell, fit_plane, gather, mark_within

SPHERE, TOO_FEW, BLURRED, HOLLOW, FLAT, CLUMPED, MISSHAPEN, SPARSE, CHANCE = range(9)

# A surface that touches a sphere along a curve, as a cylinder does, is over half as dense just
# outside the shell as within it. One that touches at a point, or cuts it, is as dense.
_MOST_BESIDE = 0.3
_MOST_IN_PLANE = 0.8
_LEAST_ROUNDNESS = 12.0  # depth over form error: a square has 7, a cube 5, a corner 4
_FALSE_ALARMS = 1e-3  # expected from a cloud without structure
_NEIGHBOURHOOD = 256  # inliers searched for neighbours


@scalar
def surprise(hits: float, trials: float, chance: float) -> float:
    """Minus the logarithm of Chernoff's bound on so many hits or more."""
    if not hits > chance * trials or hits <= 0.0:
        return 0.0
    misses = trials - hits
    rest = misses * math.log(misses / (trials * (1.0 - chance))) if misses > 0.0 else 0.0
    return hits * math.log(hits / (trials * chance)) + rest


@leaf
def _count_between(gaps: Floats, low: float, high: float) -> int:
    count = 0
    for i in range(len(gaps)):
        count += (low < gaps[i]) & (gaps[i] <= high)
    return count


@kernel
def _most_in_plane(shell: Shell, plane: Floats) -> int:
    """How many inliers one hyperplane can hold, reweighting from the least-squares `plane`."""
    heights, width = np.empty(min(shell.inliers, _NEIGHBOURHOOD)), shell.threshold
    most = 0
    for _ in range(6):
        combine(shell.cloud, 0, plane, heights)
        most = max(most, _count_between(heights, -width, width))
        for i in range(len(heights)):
            heights[i] = 1.0 / (width * width + heights[i] * heights[i])
        fit_plane(shell.cloud, heights, plane)
    return most * shell.inliers // len(heights)


@kernel
def _directions(shell: Shell, count: int) -> Floats:
    """Unit vectors from the centre to the first inliers, one per column."""
    d = len(shell.sphere) - 2
    directions, twice = np.empty((d, count)), 2.0 * shell.sphere[d]
    for j in range(d):
        row, offset, gaps = shell.cloud[j], shell.sphere[j], shell.gaps
        for i in range(count):
            directions[j, i] = (twice * row[i] + offset) / (1.0 + twice * gaps[i])
    return directions


@leaf
def _nearest(directions: Floats, query: int, squares: Floats) -> int:
    """The column nearest to `query`, copies of it aside. Writes all the squared distances."""
    for i in range(len(squares)):
        squares[i] = 0.0
    for j in range(len(directions)):
        row, value = directions[j], directions[j, query]
        for i in range(len(squares)):
            squares[i] += (row[i] - value) ** 2
    nearest, least = query, math.inf
    for i in range(len(squares)):
        if squares[i] < least and squares[i] > 0.0:
            nearest, least = i, squares[i]
    return nearest


@kernel
def _neighbours(shell: Shell, queries: int) -> tuple[float, float, float]:
    """The inliers' spacing, their form error, and the share of pairs that noise cannot part.

    Form error is the part of the gaps that neighbours share, beyond what chance would.
    """
    d, count = len(shell.sphere) - 2, min(shell.inliers, _NEIGHBOURHOOD)
    directions, squares, gaps = _directions(shell, count), np.empty(count), shell.gaps
    radius, queries = 0.5 / shell.sphere[d], min(queries, count)
    blur = (d - 1) * (shell.threshold / radius) ** 2
    spacing = shared = scatter = 0.0
    close = 0
    for i in range(queries):
        other = _nearest(directions, i, squares)
        spacing += squares[other] ** 0.25
        shared += gaps[i] * gaps[other]
        scatter += (gaps[i] - gaps[other]) ** 2 / 2.0
        close += _count_between(squares, -1.0, blur) - 1
    form = max(shared - 2.5 * scatter / math.sqrt(queries), 0.0) / queries
    return radius * (spacing / queries) ** 2, math.sqrt(form), close / (queries * (count - 1))


@kernel
def judge(cloud: Floats, sphere: Floats, shell: Shell) -> int:
    """SPHERE, or the first reason why the shell that `settle` gave for `sphere` is none."""
    k, inliers, width, gaps = len(sphere), shell.inliers, shell.threshold, shell.gaps
    if inliers <= k:
        return TOO_FEW
    beside = max(_count_between(gaps, width, math.inf), _count_between(gaps, -math.inf, -width))
    if 2 * (beside - 1) > _MOST_BESIDE * inliers:
        return BLURRED
    # Two concentric spheres taken for one leave its middle empty; noise puts a quarter there.
    marks, plane = np.empty(len(gaps)), np.empty(k)
    mark_within(gaps, width, marks)
    middle, core = dot(gaps, marks) / inliers, width / (3.0 * SIGMAS)
    if _count_between(gaps, middle - core, middle + core) < 0.1 * inliers - 2.0:
        return HOLLOW
    depth = fit_plane(shell.cloud, marks, plane)
    in_plane = _most_in_plane(shell, plane)
    if in_plane > _MOST_IN_PLANE * inliers and in_plane > k - 2:
        return FLAT
    rough = depth < _LEAST_ROUNDNESS * width / SIGMAS
    spacing, form, close = _neighbours(shell, _NEIGHBOURHOOD if rough else 16)
    if close > 0.5 / (k - 1):
        return CLUMPED
    if rough and depth < _LEAST_ROUNDNESS * form:
        return MISSHAPEN
    # Many points of a lattice lie exactly on one sphere, but many more lie between them.
    seen = shell.scanned
    crowd, looked = gather(cloud, sphere, 0.5 * spacing * shell.scale, 3 * inliers)
    if len(crowd) == 3 * inliers and looked <= seen:
        return SPARSE
    reach = max(math.sqrt(3.0) * depth, 2.0 * width)
    around, looked = gather(cloud, sphere, reach * shell.scale, 4 * inliers)
    trials = max(len(around) * seen / looked, inliers)
    spheres = math.lgamma(seen + 1.0) - math.lgamma(seen - k + 2.0) - math.lgamma(float(k))
    evidence = surprise(inliers - k + 1.0, trials - k + 1.0, width / reach)
    return SPHERE if evidence > spheres - math.log(_FALSE_ALARMS) else CHANCE
