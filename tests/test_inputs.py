"""The kinds of input that break other libraries, and the errors for input that has no answer."""

import numpy as np
import pandas as pd
import pytest

import spherefit as sf

SIZES = [40, 3000, 132_000]  # whole, through a sample, and in chunks
FITTERS = [sf.fit, sf.exhaustive]


def ring(n=40, d=2, **options):
    return sf.simulate_sphere(n, d, **{"outliers": 0.1, **options})


def assert_same(fit, expected, scale=1.0, shift=0.0, tolerance=1e-6):
    assert (fit.center - shift) / scale == pytest.approx(expected.center, abs=tolerance)
    assert fit.radius / scale == pytest.approx(expected.radius, abs=tolerance)
    assert fit.cost / scale == pytest.approx(expected.cost, rel=tolerance)


@pytest.mark.parametrize("fitter", FITTERS)
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_that_fill_their_range(fitter, dtype):
    top = float(np.iinfo(dtype).max)
    points = ring(center=top / 2, radius=top / 5).astype(dtype)
    assert_same(fitter(points), fitter(points / top), scale=top)


@pytest.mark.parametrize("n", SIZES)
def test_float32_at_an_offset(n):
    points = ring(n, 3, center=2000).astype(np.float32)
    assert_same(sf.fit(points), sf.fit(points.astype(float) - 2000), shift=2000, tolerance=1e-5)


@pytest.mark.parametrize("n", SIZES)
def test_a_small_ball_at_map_coordinates(n):
    points, place = ring(n, 3), np.array([5e5, 5e6, 300])
    assert_same(sf.fit(points * 0.07 + place), sf.fit(points), 0.07, place, tolerance=1e-5)


@pytest.mark.parametrize("fitter", FITTERS)
@pytest.mark.parametrize("scale", [1e-90, 1e-12, 1e-6, 1e6, 1e12, 1e90])
def test_any_scale(fitter, scale):
    assert_same(fitter(ring() * scale), fitter(ring()), scale, tolerance=1e-9)


def read_only(points):
    points.setflags(write=False)
    return points


def unaligned(points):
    return np.frombuffer(b"\0" + points.tobytes(), offset=1).reshape(points.shape)


CONTAINERS = {
    "read-only": read_only,
    "strided": lambda points: points.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "fortran": np.asfortranarray,
    "byte-swapped": lambda points: points.astype(points.dtype.newbyteorder()),
    "unaligned": unaligned,
    "long double": lambda points: points.astype(np.longdouble),
    "list": np.ndarray.tolist,
    "data frame": pd.DataFrame,
    "nullable data frame": lambda points: pd.DataFrame(points).convert_dtypes(),
}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_gives_the_same_bits_and_is_not_modified(container, n):
    given = CONTAINERS[container](ring(n))
    assert_same(sf.fit(given), sf.fit(ring(n)), tolerance=0)
    assert np.array_equal(np.asarray(given, dtype=float), ring(n))


@pytest.mark.parametrize("copies", [2, 100, 5000])
def test_duplicates(copies):
    fit, expected = sf.fit(ring(12).repeat(copies, axis=0)), sf.fit(ring(12))
    assert fit.center == pytest.approx(expected.center, abs=1e-7)
    assert fit.cost == pytest.approx(expected.cost * copies, rel=1e-8)


@pytest.mark.parametrize("n", SIZES)
def test_one_point_repeated_among_two_others(n):
    points = np.tile([1.0, 0.0], (n, 1))
    points[[7, n // 2]] = (0, 1), (-1, 0)
    fit = sf.fit(points)
    assert [*fit.center, fit.radius] == pytest.approx([0, 0, 1], abs=1e-9)


@pytest.mark.parametrize("n", [4, *SIZES])
@pytest.mark.parametrize("outliers", [0, 0.1])
def test_noise_free_points(n, outliers):
    fit = sf.fit(ring(n, 3, noise=0, outliers=outliers, center=2))
    assert [*fit.center, fit.radius] == pytest.approx([2, 2, 2, 1], abs=1e-11)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize(("arc", "noise"), [(20, 1e-5), (0.2, 1e-10)])
def test_short_arcs(n, arc, noise):
    assert sf.fit(ring(n, arc=arc, noise=noise, outliers=0)).radius == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("n", SIZES)
def test_points_of_zero_weight_do_not_count(n):
    points = np.concatenate([ring(5 * n, center=1e6), ring(n)])
    weights = np.arange(6 * n) >= 5 * n
    assert_same(sf.fit(points, weights=weights), sf.fit(ring(n)), tolerance=1e-5)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("share", [0.02, 0.9])
def test_nan_rows_are_left_out_and_counted(n, share):
    points = ring(n)
    gone = np.random.default_rng(0).random(n) < share
    gone[0], points[0, 0], points[gone, 1] = True, np.nan, np.nan
    fit = sf.fit(points)
    assert (fit.n_missing, fit.n_points) == (gone.sum(), n - gone.sum())
    assert_same(fit, sf.fit(points[~gone]), tolerance=1e-5)
    assert sf.cost(points, fit.center, fit.radius) == pytest.approx(fit.cost, rel=1e-12)


def test_masked_and_null_entries_are_missing():
    masked, frame = np.ma.array(ring()), pd.DataFrame(ring()).convert_dtypes()
    masked[0, 1], frame.iloc[0, 1] = np.ma.masked, pd.NA
    for points in masked, frame:
        assert_same(sf.fit(points), sf.fit(ring()[1:]))


def flat(n, d, rank, offset=0.0, dtype=float):
    rng = np.random.default_rng(d)
    return (rng.normal(size=(n, rank)) @ rng.normal(size=(rank, d)) + offset).astype(dtype)


def with_value(points, value):
    points[len(points) // 2, 1] = value
    return points


@pytest.mark.parametrize("fitter", FITTERS)
@pytest.mark.parametrize(
    ("points", "message"),
    [
        (np.empty((0, 2)), "too few points"),
        ([(0, 0), (1, 1)], "too few points"),
        ([(0, 0), (1, 1)] * 9, "need 3 distinct ones, but there are 2"),
        ([(3, 3)] * 9, "but there are 1"),
        ([(np.nan, 1)] * 9, "but there are 0"),
        ([(x, 2 * x) for x in range(9)], "on a line"),
        (flat(30, 2, 1), "on a line"),
        (flat(30, 3, 1), "on a line"),
        (flat(30, 3, 2), "on a plane"),
        (flat(30, 3, 2, offset=5e6), "on a plane, to rounding"),
        (flat(30, 2, 1, offset=1e3, dtype=np.float32), "on a line, to rounding"),
        (flat(12, 5, 4), "flat of 4 dimensions"),
        (with_value(ring(), np.inf), "row 20 .* infinite"),
        (with_value(ring(), 1e200), "too large"),
        (ring(40).T, r"looks like \(d, n\)"),
        (ring(400, 3).T, r"looks like \(d, n\)"),
        (np.ones(9), r"shape \(n, d\)"),
        (ring().astype(complex), "real numbers"),
        ([("a", "b")] * 5, "real numbers"),
        ([(1, 2), (3,), (4, 5)], "rectangular"),
    ],
)
def test_bad_points_are_named(fitter, points, message):
    with pytest.raises(sf.InputError, match=message):
        fitter(points)


@pytest.mark.parametrize("n", SIZES[1:])
def test_bad_points_are_named_in_large_input(n):
    with pytest.raises(sf.DegenerateError, match="on a plane"):
        sf.fit(flat(n, 3, 2, offset=5e6))
    with pytest.raises(sf.DegenerateError, match="but there are 0"):
        sf.fit(ring(n), weights=np.zeros(n))
    with pytest.raises(sf.InputError, match=f"row {n // 2} .* infinite"):
        sf.fit(with_value(ring(n), -np.inf))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": -np.ones(40)}, "must not be negative"),
        ({"weights": np.full(40, np.nan)}, "finite"),
        ({"weights": np.ones(39)}, "one for each point"),
        ({"weights": np.full(40, 1e-300)}, "rescale"),
        ({"objective": "l1"}, "objective must be"),
        ({"radius": -1}, "radius must be positive"),
        ({"radius": (2, 1)}, "low <= high"),
        ({"radius": (1, 2, 3)}, r"number or \(low, high\)"),
        ({"radius": 1e12}, "too large to tell from flat"),
        ({"rng": -1}, "rng must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.fit(ring(), **options)


def test_errors_are_value_errors():
    assert all(
        issubclass(e, ValueError) for e in (sf.InputError, sf.DegenerateError, sf.TooLargeError)
    )
