import numpy as np
import pytest

import spherefit as sf
from adversary import counterexample
from spherefit import paper


@pytest.mark.parametrize("d", [2, 3])
def test_algorithm_3_returns_the_contacts_of_the_thinnest_annulus(d):
    points = sf.simulate_sphere(300, d, outliers=0)
    points[5] = np.nan
    expected = sf.fit(points, objective="thinnest").contacts
    assert paper.thinnest_sphere_coreset(points).tolist() == expected.tolist()


def test_layer_i_scores_one_over_i():
    points = sf.simulate_sphere(42, 2)
    scores = paper.layer_scores(points)
    assert np.sort(scores)[::-1] == pytest.approx(1 / (1 + np.arange(42) // 4))
    assert (scores[paper.thinnest_sphere_coreset(points)] == 1).all()


def test_depth_is_the_weight_peeled_not_the_number_of_layers():
    points, weights = sf.simulate_sphere(40, 2), np.ones(40)
    scores = paper.layer_scores(points)
    assert paper.layer_scores(points, weights=7 * weights) == pytest.approx(scores)
    weights[scores == 1] = 1e-9  # Weightless layers shelter nothing.
    assert paper.layer_scores(points, weights=weights)[scores == 0.5] == pytest.approx(1)


def test_line_11_divides_by_the_number_of_draws():
    points = sf.simulate_sphere(60, 2)
    found = paper.median_sphere_coreset(points, eps=0.01)
    assert found.indices.tolist() == list(range(60))
    assert found.weights == pytest.approx(1, abs=0.05)
    few = paper.median_sphere_coreset(points, size=10, rng=2)
    again = paper.median_sphere_coreset(points, size=10, rng=2, scores=paper.layer_scores(points))
    assert len(few) <= 10
    assert (few.weights == again.weights).all()


def test_the_papers_size_exceeds_the_input():
    assert paper.sample_size(2**10, 2, 0.5, np.exp(-1)) == 1600
    assert paper.sample_size(10**6, 2, 0.01) > 10**7


def test_the_scores_are_not_a_bound():
    points, _ = counterexample(None, 601, 2)
    gaps = np.abs(points[:, 0] - 1)
    assert paper.layer_scores(points)[-1] < 0.1 * gaps[-1] / gaps.sum()


def test_degenerate_and_oversized_input():
    assert paper.layer_scores(np.ones((8, 2))).tolist() == [1] * 4 + [0.5] * 4
    with pytest.raises(sf.TooLargeError, match="quadratic"):
        paper.median_sphere_coreset(np.ones((paper.MAX_POINTS + 1, 2)))
    with pytest.raises(sf.InputError, match="scores"):
        paper.median_sphere_coreset(np.ones((8, 2)), scores=[1, 2])
    with pytest.raises(sf.DegenerateError, match="no points"):
        paper.median_sphere_coreset(np.empty((0, 2)))
