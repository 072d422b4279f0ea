import weakref
from pathlib import Path

import numpy as np
import pytest

import spherefit as sf
from adversary import arc_with_far_points, sorted_rows, wide_weights, worst_error

VERSION_1 = Path(__file__).parent / "fixtures" / "stream-v1.npz"


def streamed(points, weights=None, *, chunk, size=500):
    stream = sf.StreamingCoreset(size)
    for start in range(0, len(points), chunk):
        rows = slice(start, start + chunk)
        stream.add(points[rows], None if weights is None else weights[rows])
    return stream


def check(stream, points, weights=None):
    found = stream.coreset()
    assert stream.n_rows == len(points)
    assert len(found) <= stream.size
    assert (found.points == points[found.indices]).all()
    assert worst_error(points, weights, found.points, found.weights, count=100, steps=10) < 0.02


def same(a, b):
    return (a.indices == b.indices).all() and (a.weights == b.weights).all()


@pytest.mark.parametrize("chunk", [333, 70_000])
@pytest.mark.parametrize("family", [sorted_rows, arc_with_far_points, wide_weights])
def test_any_order_and_chunking(family, chunk):
    points, weights = family(np.random.default_rng(0), 200_000, 2)
    check(streamed(points, weights, chunk=chunk), points, weights)


def test_merged_streams_stand_for_the_whole():
    points, _ = sorted_rows(np.random.default_rng(0), 200_000, 2)
    whole = sf.StreamingCoreset(500)
    for part in np.array_split(points, 5):
        other = streamed(part, chunk=7000)
        before = other.coreset()
        whole.merge(other)
        assert same(other.coreset(), before)
    whole.merge(sf.StreamingCoreset(500))
    check(whole, points)


def test_the_state_stays_small_and_resumes_exactly(tmp_path):
    points = sf.simulate_sphere(2_000_000, 2)
    stream = streamed(points[:-50_000], chunk=5000)
    stream.save(tmp_path / "state")
    assert (tmp_path / "state").stat().st_size < points.nbytes / 15
    resumed = sf.StreamingCoreset.load(tmp_path / "state")
    for part in np.split(points[-50_000:], 10):
        stream.add(part)
        resumed.add(part)
    assert same(stream.coreset(), resumed.coreset())


def test_a_chunk_is_freed_without_the_garbage_collector():
    stream, chunk = sf.StreamingCoreset(), np.ones((100, 2))
    stream.add(chunk.copy())  # Numba keeps the frames that call it while it compiles.
    alive = weakref.ref(chunk)
    stream.add(chunk)
    del chunk
    assert alive() is None


def test_a_reused_buffer_and_empty_chunks():
    stream, buffer = sf.StreamingCoreset(), np.empty((1, 2))
    stream.add(np.empty((0, 2)))
    for value in (1, np.nan, 3):
        buffer[:] = value
        stream.add(buffer)
    stream.merge(stream)
    assert stream.coreset().points[:, 0].tolist() == [1, 3, 1, 3]
    assert stream.coreset().indices.tolist() == [0, 2, 3, 5]


def test_a_refused_call_changes_nothing():
    stream = streamed(sf.simulate_sphere(3000), chunk=1000)
    before = stream.coreset()
    for call, argument, message in [
        (stream.add, np.ones((5, 2)), "2 dimensions"),
        (stream.add, [[0, 0, 0], [0, np.inf, 0]], "row 1"),
        (stream.add, [[0, 1e99, 0]], "too large"),
        (stream.merge, streamed(np.ones((5, 2)), chunk=5), "2 dimensions"),
        (stream.merge, sf.StreamingCoreset(10), "too little detail"),
        (stream.merge, before, "only a StreamingCoreset"),
    ]:
        with pytest.raises(sf.InputError, match=message):
            call(argument)
    assert stream.n_rows == 3000
    assert same(stream.coreset(), before)


def test_an_empty_stream_saves_but_has_no_coreset(tmp_path):
    sf.StreamingCoreset(7).save(tmp_path / "empty.npz")
    stream = sf.StreamingCoreset.load(tmp_path / "empty.npz")
    with pytest.raises(sf.DegenerateError, match="no points"):
        stream.coreset()
    stream.add([[1, 2]])
    assert (stream.size, len(stream.coreset())) == (7, 1)


def test_a_version_1_file_opens():
    stream = sf.StreamingCoreset.load(VERSION_1)
    stream.add([[-3, 4]])
    found = stream.coreset()
    assert (stream.size, stream.n_rows) == (10, 5)
    assert found.points.tolist() == [[5, 0], [0, 5], [3, 4], [-3, 4]]
    assert (found.weights.tolist(), found.indices.tolist()) == ([1, 2, 0.5, 1], [0, 1, 3, 4])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2"),
        ({"format": "other"}, "not a saved"),
        ({"weights": np.array([1.0, -1, 1])}, "damaged"),
        ({"levels": np.array([9])}, "damaged"),
        ({"points": np.array([None])}, "damaged"),
    ],
)
def test_other_archives_are_refused(tmp_path, change, message):
    with np.load(VERSION_1) as fields:
        np.savez(tmp_path / "other.npz", **(dict(fields) | change))
    with pytest.raises(sf.InputError, match=message):
        sf.StreamingCoreset.load(tmp_path / "other.npz")


def test_damage_is_refused_or_harmless(tmp_path):
    good, path = VERSION_1.read_bytes(), tmp_path / "damaged.npz"
    expected, refused = sf.StreamingCoreset.load(VERSION_1).coreset(), 0
    for at in range(0, len(good), 5):
        for content in good[:at], good[:at] + bytes([good[at] ^ 9]) + good[at + 1 :]:
            path.write_bytes(content)
            try:
                assert same(sf.StreamingCoreset.load(path).coreset(), expected)
            except sf.InputError:
                refused += 1
    assert refused > len(good) / 5


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "state.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        sf.StreamingCoreset().save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
