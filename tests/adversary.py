"""Point sets that are hard to summarise, and a search for the spheres that expose a summary."""

import numpy as np
from scipy.spatial.distance import cdist

from spherefit import simulate_sphere


def _directions(rng, n, d):
    vectors = rng.normal(size=(n, d))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def ring(rng, n, d):
    return simulate_sphere(n, d, noise=0.01, outliers=0, rng=rng), None


def ring_with_outliers(rng, n, d):
    return simulate_sphere(n, d, noise=0.01, outliers=0.2, rng=rng), None


def arc_with_far_points(rng, n, d):
    points = simulate_sphere(n, d, noise=1e-4, outliers=0, arc=20, rng=rng)
    points[rng.choice(n, 20, replace=False)] = 100 * rng.normal(size=(20, d))
    return points, None


def heavy_tails(rng, n, d):
    return rng.standard_cauchy((n, d)), None


def cospherical(rng, n, d):
    return _directions(rng, n, d), None


def duplicates(rng, n, d):
    places = rng.normal(size=(40, d))
    return places[np.minimum(rng.geometric(0.3, n), 40) - 1], None


def wide_weights(rng, n, d):
    return ring_with_outliers(rng, n, d)[0], 10 ** rng.uniform(-3, 3, n)


def sorted_rows(rng, n, d):
    points = ring_with_outliers(rng, n, d)[0]
    return points[np.argsort(np.linalg.norm(points, axis=1))], None


def blob(rng, n, d):
    return rng.normal(size=(n, d)), None


def counterexample(rng, n, d):
    """Copies of four points of a tiny arc, and one point opposite, mid-way through the annulus."""
    angles, radii = np.array([-0.015, -0.005, 0.005, 0.015]), 1 + 1e-6 * np.array([1, -1, 1, -1])
    arc = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    flat = np.vstack([np.repeat(arc, (n - 1) // 4, axis=0), [[-1, 0]]])
    return np.pad(flat, [(0, 0), (0, d - 2)]), None


FAMILIES = [
    ring,
    ring_with_outliers,
    arc_with_far_points,
    heavy_tails,
    cospherical,
    duplicates,
    wide_weights,
    sorted_rows,
    blob,
    counterexample,
]


def cube(rng, n, d):
    return rng.uniform(size=(n, d)), None


def clusters(rng, n, d):
    which = rng.choice(12, n, p=rng.dirichlet(np.full(12, 0.5)))
    sizes = 10 ** rng.uniform(-3, 0, (12, 1))
    return 5 * rng.normal(size=(12, d))[which] + sizes[which] * rng.normal(size=(n, d)), None


def nested_spheres(rng, n, d):
    radii = rng.choice([1, 1.1, 30], (n, 1), p=[0.7, 0.29, 0.01])
    return 1e4 + _directions(rng, n, d) * (radii + 0.003 * rng.normal(size=(n, 1))), None


def ball_on_a_floor(rng, n, d):
    points = rng.uniform(-10, 10, (n, d))
    points[:, -1] = 0.01 * rng.normal(size=n) - 1
    points[: n // 20] = _directions(rng, n // 20, d)
    return points, None


def log_normal(rng, n, d):
    return _directions(rng, n, d) * rng.lognormal(0, 2, (n, 1)), rng.pareto(1.5, n)


def lattice(rng, n, d):
    return rng.integers(12, size=(n, d)).astype(float), None


# The size for an eps is calibrated on FAMILIES alone, and checked on these.
HELD_OUT = [cube, clusters, nested_spheres, ball_on_a_floor, log_normal, lattice]


def distances(points, spheres):
    """One row per sphere, which is a centre followed by a radius."""
    gaps = cdist(spheres[:, :-1], points)
    gaps -= spheres[:, -1:]
    return np.abs(gaps, out=gaps)


def hard_spheres(points, rng, count):
    """In equal parts: through tuples, tiny, nearly flat, and through one point at any scale."""
    (n, d), each = points.shape, count // 4
    tuples = points[rng.integers(n, size=(each, d + 1))]
    base, sides = tuples[:, 0], tuples[:, 1:] - tuples[:, :1]
    through = (np.linalg.pinv(2 * sides) @ (sides**2).sum(axis=2)[..., None])[..., 0]
    size = np.linalg.norm(sides[:, :1], axis=2) + 1e-3 * np.abs(sides).mean()
    normals = np.linalg.svd(sides[:, 1:])[2][:, -1]
    offsets = [
        through,
        _directions(rng, each, d) * size * 10 ** rng.uniform(-8, -1, (each, 1)),
        normals * size * 10 ** rng.uniform(2, 5, (each, 1)) * rng.choice([-1, 1], (each, 1)),
        _directions(rng, each, d) * size * 10 ** rng.uniform(-1, 1.5, (each, 1)),
    ]
    return np.vstack([np.column_stack([base + x, np.linalg.norm(x, axis=1)]) for x in offsets])


def worst(points, badness, rng=0, count=400, climbers=6, steps=40):
    """The greatest `badness(spheres)` among hard spheres, after a local ascent from the worst."""
    rng, d = np.random.default_rng(rng), points.shape[1]
    spheres = hard_spheres(points, rng, count)
    values = np.concatenate([badness(part) for part in np.array_split(spheres, count // 20)])
    best = np.argsort(-values)[:climbers]
    spheres, values = spheres[best], values[best]
    some = points[rng.integers(len(points), size=200)]
    spans = 0.3 * distances(some, spheres).mean(axis=1)
    for _ in range(steps):
        # Half the moves keep one point's distance, which lets a large sphere turn and bend.
        trials = spheres + spans[:, None] * rng.normal(size=(climbers, d + 1))
        pivots = some[rng.integers(200, size=climbers)]
        turned = spheres[:, :-1] + (trials - spheres)[:, :-1] * 10 ** rng.uniform(0, 3)
        gaps = np.linalg.norm(spheres[:, :-1] - pivots, axis=1) - spheres[:, -1]
        if rng.random() < 0.5:
            trials = np.column_stack([turned, np.linalg.norm(turned - pivots, axis=1) - gaps])
        trials[:, -1] = np.abs(trials[:, -1])
        found = badness(trials)
        better = found > values
        spheres[better], values[better] = trials[better], found[better]
        spans *= np.where(better, 1.5, 0.92)
    return float(values.max())


def _measurable(costs, total_weight, spheres):
    """Where a cost is not just the rounding of the distances that were added up."""
    return costs > 1e-13 * total_weight * np.abs(spheres).max(axis=1)


def worst_share(points, weights, bounds, **options):
    """The greatest ratio found of a point's share of a cost to its bound."""
    weights = np.ones(len(points)) if weights is None else weights

    def badness(spheres):
        gaps = distances(points, spheres)
        costs = gaps @ weights
        ratios = (gaps * (weights / bounds)).max(axis=1) / np.maximum(costs, 1e-300)
        return ratios * _measurable(costs, weights.sum(), spheres)

    return worst(points, badness, **options)


def worst_error(points, weights, subset, subset_weights, **options):
    """The greatest relative error found in the cost of a sphere."""
    weights = np.ones(len(points)) if weights is None else weights

    def badness(spheres):
        costs = distances(points, spheres) @ weights
        errors = np.abs(distances(subset, spheres) @ subset_weights - costs)
        return errors / np.maximum(costs, 1e-300) * _measurable(costs, weights.sum(), spheres)

    return worst(points, badness, **options)


def uniform_sample(points, weights, size, rng):
    """The baseline: independent draws, in proportion to weight if there is any."""
    total = len(points) if weights is None else weights.sum()
    rows = rng.choice(len(points), size, p=None if weights is None else weights / total)
    return points[rows], np.full(size, total / size)
