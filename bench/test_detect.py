"""`detect` and `ransac` beside PCL, which is told a good threshold while `detect` is told none."""

import functools
import math

import numpy as np
import pytest

import pcl
import recorded
import scenes
import spherefit as sf
from peers import THRESHOLD

BOTH = pytest.mark.parametrize("name", ["spherefit", "PCL"])


def detected(points, radius):
    [fit] = sf.detect(points, radius=radius)
    return fit.center, fit.radius


def run(race, row, name, cases, threshold, accuracy, radius=(0, math.inf)):
    """Time several (points, centre) cases, because RANSAC's time depends on its luck."""
    if name == "PCL":
        calls = [pcl.Ransac(points, threshold, radius) for points, _ in cases]
    else:
        calls = [functools.partial(detected, points, radius) for points, _ in cases]

    def text(spheres):
        pairs = zip(spheres, cases, strict=True)
        return accuracy(np.array([np.linalg.norm(found[0] - case[1]) for found, case in pairs]))

    race(row, name, lambda: [call() for call in calls], text, per=len(cases))


def median_error(errors):
    return f"centre off by {np.median(errors):.1e}"


@BOTH
@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize(
    ("n", "outliers"), [(10**4, 0.2), (10**4, 0.5), (10**4, 0.8), (10**6, 0.2)]
)
def test_ball_in_scatter(race, n, outliers, d, name):
    seeds = range(10 if n < 10**6 else 2)
    cases = [(sf.simulate_sphere(n, d, outliers=outliers, rng=50 + seed), 0) for seed in seeds]
    row = f"detect, n = {n:,}, d = {d}, {outliers:.0%} outliers"
    run(race, row, name, cases, THRESHOLD, median_error)


@BOTH
def test_ball_in_a_room(race, name):
    rooms = [scenes.room(np.random.default_rng(seed), 10**5, 0.003) for seed in range(2)]
    cases = [(points, spheres[0][0]) for points, spheres in rooms]
    row = "detect, n = 100,000, a tenth on the ball, beside floor and wall, radius bounds given"
    run(race, row, name, cases, 0.009, median_error, (0.2, 0.8))


@BOTH
def test_scanner_targets(race, data, name):
    def accuracy(errors):
        return f"median {np.median(errors):.2f} mm, worst {errors.max():.2f} mm"

    run(race, "detect, NIST scans", name, recorded.scanner_targets_in_mm(data), 0.2, accuracy)


@BOTH
@pytest.mark.parametrize("radius", [(5, 25), (0, math.inf)])
def test_ball_profiles(race, data, radius, name):
    def accuracy(errors):
        return f"{np.mean(errors < 0.05):.0%} within 0.05 mm"

    row = f"detect, line profiles, {'radius 5 to 25' if radius[0] else 'any radius'}"
    run(race, row, name, recorded.ball_profiles(data), 0.1, accuracy, radius)


@pytest.mark.parametrize("name", ["spherefit", "spherefit, on a coreset of 200", "cost passes"])
@pytest.mark.parametrize("n", [10**4, 10**6])
def test_ransac(race, n, name):
    points, row = sf.simulate_sphere(n), f"ransac, 200 tuples, n = {n:,}"
    if name == "cost passes":
        race(row, "200 cost passes", lambda: sf.cost(points, np.zeros(3), 1), per=1 / 200)
        return
    size, best = 200 if "coreset" in name else None, sf.fit(points).cost
    race(
        row,
        name,
        lambda: sf.ransac(points, iterations=200, coreset_size=size),
        lambda fit: f"cost +{fit.cost / best - 1:.0e}",
    )
