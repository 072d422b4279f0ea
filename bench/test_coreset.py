"""Coresets beside one cost pass, which is their floor, and beside the paper's construction."""

import numpy as np
import pytest

import spherefit as sf
from adversary import distances, hard_spheres, heavy_tails, ring_with_outliers
from spherefit import paper

CASES = [
    (ring_with_outliers, 10**6, 2),
    (ring_with_outliers, 10**6, 3),
    (heavy_tails, 10**6, 3),
    (ring_with_outliers, 10**7, 3),
]


def make(family, n, d):
    return family(np.random.default_rng(0), n, d)[0]


def worst_of_100(points):
    def accuracy(found):
        spheres = hard_spheres(points, np.random.default_rng(0), 100)
        costs = [sf.cost(points, sphere[:-1], sphere[-1]) for sphere in spheres]
        errors = distances(found.points, spheres) @ found.weights / costs - 1
        return f"worst of 100 spheres off by {np.abs(errors).max():.2%}"

    return accuracy


@pytest.mark.parametrize("entrant", ["spherefit", "one cost pass"])
@pytest.mark.parametrize(("family", "n", "d"), CASES)
def test_coreset(race, entrant, family, n, d):
    points = make(family, n, d)
    row = f"coreset of {n:,} points, d = {d}, {family.__name__.replace('_', ' ')}"
    if entrant == "spherefit":
        race(row, entrant, lambda: sf.coreset(points, size=2000), worst_of_100(points))
    else:
        race(row, entrant, lambda: sf.cost(points, np.zeros(d), 1))


@pytest.mark.benchmark(min_rounds=1)
@pytest.mark.parametrize("entrant", ["spherefit", "the paper's Algorithm 2"])
def test_beside_the_paper(race, entrant):
    points = make(ring_with_outliers, 4000, 2)
    build = sf.coreset if entrant == "spherefit" else paper.median_sphere_coreset
    row = "coreset of 4,000 points, d = 2, size 500"
    race(row, entrant, lambda: build(points, size=500), worst_of_100(points))


@pytest.mark.parametrize("entrant", ["spherefit", "one cost pass"])
def test_sensitivities(race, entrant):
    points, row = make(ring_with_outliers, 10**6, 3), "sensitivities of 1,000,000 points, d = 3"
    if entrant == "spherefit":
        race(row, entrant, lambda: sf.sensitivities(points), lambda x: f"total {x.sum():.0f}")
    else:
        race(row, entrant, lambda: sf.cost(points, np.zeros(3), 1))


@pytest.mark.parametrize("entrant", ["spherefit", "one cost pass"])
def test_stream(race, entrant):
    points = make(ring_with_outliers, 10**7, 3)
    row = "stream of 10,000,000 points in 100 chunks, d = 3, size 5,000"

    def stream():
        running = sf.StreamingCoreset(5000)
        for chunk in np.split(points, 100):
            running.add(chunk)
        return running.coreset()

    if entrant == "spherefit":
        race(row, entrant, stream, worst_of_100(points))
    else:
        race(row, entrant, lambda: sf.cost(points, np.zeros(3), 1))
