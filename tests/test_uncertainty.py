import dataclasses

import numpy as np
import pytest

import spherefit as sf

OBJECTIVES = ["median", "least-squares"]


def assess(points, **options):
    fit = sf.fit(points, **options)
    return fit, sf.uncertainty(points, fit, weights=options.get("weights"))


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(("d", "arc", "radius"), [(2, 360, None), (3, 60, None), (2, 60, 1.0)])
def test_intervals_cover_the_truth(objective, d, arc, radius):
    hits = []
    for seed in range(400):
        points = sf.simulate_sphere(80, d, noise=0.002, outliers=0, arc=arc, rng=seed)
        fit, sure = assess(points, objective=objective, radius=radius)
        errors = np.append(sure.center_error, sure.radius_error)
        hits.append(np.abs([*fit.center, fit.radius - 1]) <= 1.96 * errors)
        assert sure.radius_determined
    assert np.mean(hits, axis=0)[: d + (radius is None)] == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize(("objective", "factor"), [("least-squares", 1), ("median", 1.2533)])
def test_large_input_has_the_textbook_errors(objective, factor):
    _, sure = assess(sf.simulate_sphere(160_000, 3, outliers=0), objective=objective)
    assert sure.radius_error == pytest.approx(factor * 0.01 / 400, rel=0.05)
    assert sure.center_error == pytest.approx(np.full(3, sure.radius_error * 3**0.5), rel=0.05)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("n", [20, 200, 20_000])
def test_a_five_degree_arc_is_flagged_when_noise_hides_its_height(objective, n):
    height = 1 - np.cos(np.radians(2.5))
    for noise, determined in (1.2 * height, False), (0.02 * height, True):
        points = sf.simulate_sphere(n, 2, noise=noise, outliers=0, arc=5)
        assert assess(points, objective=objective)[1].radius_determined is determined


@pytest.mark.parametrize(
    ("d", "arc", "share"), [(2, 360, 1), (2, 60, 1 / 6), (3, 360, 1), (3, 180, 0.5), (3, 60, 0.067)]
)
def test_coverage(d, arc, share):
    points = sf.simulate_sphere(1000, d, noise=0.001, outliers=0.01, arc=arc)
    assert assess(points)[1].coverage == pytest.approx(share, rel=0.12)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_scale_of_the_weights_and_rows_left_out_change_nothing(objective):
    points, weights = sf.simulate_sphere(100, outliers=0), np.linspace(1, 3, 100)
    expected = assess(points, weights=weights, objective=objective)[1].covariance
    padded = np.vstack([points, [np.nan] * 3, [9] * 3])
    sure = assess(padded, weights=1e6 * np.append(weights, [1, 0]), objective=objective)[1]
    assert sure.covariance == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_too_few_and_exact_points(objective):
    assert assess([(0, 1), (1, 0), (-1, 0)], objective=objective)[1].radius_error == np.inf
    sure = assess([(0, 1), (1, 0), (-1, 0), (0, -1)] * 3, objective=objective)[1]
    assert sure.radius_error < 1e-12
    assert sure.radius_determined


def test_other_points_are_refused():
    points = sf.simulate_sphere(50)
    with pytest.raises(sf.InputError, match="very points"):
        sf.uncertainty(points[1:], sf.fit(points))


def test_a_proof_does_not_hide_that_the_radius_is_known():
    points = sf.simulate_sphere(100, 2, outliers=0, arc=60)
    plain, proved = assess(points, radius=1)[1], assess(points, radius=1, eps=1e-3)[1]
    assert proved.radius_error == 0
    assert proved.center_error == pytest.approx(plain.center_error)


def test_a_detection_is_judged_by_its_inliers_however_large_the_scene():
    ball = sf.simulate_sphere(300, outliers=0)
    scene = np.vstack([ball, np.full((10**6, 3), 9.0)])
    [found] = sf.detect(ball)
    in_scene = dataclasses.replace(found, n_points=len(scene))
    assert sf.uncertainty(scene, in_scene).radius_error == sf.uncertainty(ball, found).radius_error
