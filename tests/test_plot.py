import numpy as np
import pytest

import spherefit as sf
from spherefit import plot
from spherefit.cli import main

pytest.importorskip("matplotlib")


def drawn(axes):
    return sum(len(dots.get_offsets()) for dots in axes.collections)


@pytest.mark.parametrize("d", [2, 3, 5])
def test_a_fit_shows_every_point_and_counts_the_near_ones(d):
    points = sf.simulate_sphere(400, d)
    points[0] = np.nan
    scene, bars = plot.plot_fit(points, sf.fit(points)).axes
    assert drawn(scene) == 399
    assert sum(bar.get_height() for bar in bars.patches) == pytest.approx(330, abs=15)


def test_a_large_cloud_is_thinned_and_may_have_no_sphere():
    (scene,) = plot.plot_fit(sf.simulate_sphere(50_000, 2), []).axes
    assert drawn(scene) == 20_000


@pytest.mark.parametrize("in_space", [False, True])
def test_the_roundness_chart_gives_the_peak_to_valley(in_space):
    angles = np.arange(60) * np.pi / 30
    points = (10 + 0.01 * np.cos(3 * angles))[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    points = points @ [[0.6, 0, 0.8], [0, 1, 0]] if in_space else points
    found = (sf.fit_circle_3d if in_space else sf.fit)(points, objective="least-squares")
    assert "Roundness 0.02," in plot.plot_roundness(points, found).get_suptitle()


def test_a_sphere_has_no_roundness_chart():
    points = sf.simulate_sphere(50)
    with pytest.raises(sf.InputError, match="circle"):
        plot.plot_roundness(points, sf.fit(points))


@pytest.mark.parametrize("d", [2, 3])
def test_a_coreset_is_coloured_by_weight(d):
    points = sf.simulate_sphere(5000, d)
    coreset = sf.coreset(points, size=200)
    dots = plot.plot_coreset(points, coreset).axes[0].collections[-1]
    np.testing.assert_array_equal(np.sort(dots.get_array()), np.sort(coreset.weights))


def test_the_command_writes_pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("ring.npy", sf.simulate_sphere(100, 2, noise=0, outliers=0))
    assert main(["fit", "ring.npy", "--plot", "fit.png", "--polar", "polar.svg"]) == 0
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in (tmp_path / "polar.svg").read_text(encoding="utf-8")
