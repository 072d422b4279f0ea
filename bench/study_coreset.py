"""The accuracy figures of docs/coresets.md, on simulated data, as Markdown tables.

Usage: python bench/study_coreset.py bounds|errors|baseline|calibration|eps|stream [seeds]
"""

import resource
import sys
from pathlib import Path

import numpy as np

import spherefit as sf
from spherefit import paper

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from adversary import FAMILIES, HELD_OUT, uniform_sample, worst_error, worst_share

N = 30_000
EPSILONS = 0.1, 0.03, 0.01


def row(*cells):
    print("|", " | ".join(str(cell).replace("_", " ") for cell in cells), "|", flush=True)


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def error_of(points, weights, found, seed):
    return worst_error(points, weights, found.points, found.weights, rng=seed)


def bounds(seeds):
    """The total, and the greatest ratio of a share to its bound."""
    header("Family", *(f"d = {d}: {x}" for d in (2, 3, 4) for x in ("total", "share / bound")))
    for family in FAMILIES:
        cells = []
        for d in 2, 3, 4:
            totals, ratios = [], []
            for seed in range(seeds):
                points, weights = family(np.random.default_rng(seed), N, d)
                found = sf.sensitivities(points, weights=weights)
                totals.append(found.sum())
                ratios.append(worst_share(points, weights, found, rng=seed))
            cells += [f"{max(totals):.0f}", f"{max(ratios):.2f}"]
        row(family.__name__, *cells)


def errors(seeds, size=1000):
    """The median over seeds of the worst error, and how many times that a uniform sample's is."""
    header("Family", "d = 2", "d = 3", "d = 4")
    for family in FAMILIES:
        cells = []
        for d in 2, 3, 4:
            pairs = []
            for seed in range(seeds):
                rng = np.random.default_rng(seed)
                points, weights = family(rng, N, d)
                found = sf.coreset(points, weights=weights, size=size, rng=seed)
                uniform = worst_error(points, weights, *uniform_sample(points, weights, size, rng))
                pairs.append((error_of(points, weights, found, seed), uniform))
            ours, uniform = np.median(pairs, axis=0)
            cells.append(f"{ours:.2%} ({uniform / ours:.1f}×)")
        row(family.__name__, *cells)


def baseline(seeds, n=4000, size=1000):
    """Median worst errors at a size of input that the paper's peeling can finish."""
    header("Family", "d", "Uniform", "Paper", "spherefit")
    for family in FAMILIES[:4] + FAMILIES[-1:]:
        for d in 2, 3, 4:
            rng = np.random.default_rng(0)
            points, _ = family(rng, n, d)
            scores, found = paper.layer_scores(points), []
            for seed in range(seeds):
                uniform = worst_error(points, None, *uniform_sample(points, None, size, rng))
                theirs = paper.median_sphere_coreset(points, size=size, scores=scores, rng=seed)
                ours = sf.coreset(points, size=size, rng=seed)
                found.append([uniform, *(error_of(points, None, x, seed) for x in (theirs, ours))])
            row(family.__name__, d, *(f"{x:.2%}" for x in np.median(found, axis=0)))


def _eps_table(families, seeds, dimensions):
    header("d", "eps", "Sizes", "Runs within eps", "Worst error / eps")
    for d in dimensions:
        for eps in EPSILONS:
            sizes, ratios = [], []
            for family in families:
                for seed in range(seeds):
                    points, weights = family(np.random.default_rng(seed), N, d)
                    found = sf.coreset(points, weights=weights, eps=eps, rng=seed)
                    sizes.append(len(found))
                    ratios.append(error_of(points, weights, found, seed) / eps)
            within = f"{np.sum(np.less_equal(ratios, 1))} of {len(ratios)}"
            row(d, eps, f"{min(sizes):,} to {max(sizes):,}", within, f"{max(ratios):.2f}")


def calibration(seeds):
    """The constants of `size_for` keep the worst error here well below eps."""
    _eps_table(FAMILIES, seeds, (2, 3, 4, 8))


def eps(seeds):
    _eps_table(HELD_OUT, seeds, (2, 3, 4))


def _stream_chunk(kind, index, chunks, n):
    rng = np.random.default_rng(index)
    if kind == "all outliers in one chunk" and index == chunks // 2:
        return 300 * rng.normal(size=(n, 3))
    points = sf.simulate_sphere(n, outliers=0.2 * (kind == "20% outliers"), rng=rng)
    if kind == "sorted by height":
        heights = np.sort(2 * (index + rng.random(n)) / chunks - 1)
        across = np.linalg.norm(points[:, :2], axis=1) / np.linalg.norm(points, axis=1)
        points[:, :2] *= (np.sqrt(1 - heights**2) / across)[:, None]
        points[:, 2] = heights
    return points


def stream(_, chunks=400, n=250_000):
    """The search cannot afford 1e8 points: it compares with a separate coreset of each chunk."""
    found = {}
    for kind in "20% outliers", "all outliers in one chunk", "sorted by height":
        running = sf.StreamingCoreset(5000)
        for index in range(chunks):
            running.add(_stream_chunk(kind, index, chunks, n))
        found[kind] = running.coreset(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    header("Stream", "Peak memory", "Worst error")
    for kind, (summary, peak) in found.items():
        sizes = [40_000 if index == chunks // 2 else 500 for index in range(chunks)]
        parts = [
            sf.coreset(_stream_chunk(kind, index, chunks, n), size=size, rng=1)
            for index, size in enumerate(sizes)
        ]
        reference = [np.concatenate([getattr(x, a) for x in parts]) for a in ("points", "weights")]
        row(kind, f"{peak:.0f} MB", f"{error_of(*reference, summary, 0):.2%}")


if __name__ == "__main__":
    studies = {
        study.__name__: study for study in (bounds, errors, baseline, calibration, eps, stream)
    }
    if len(sys.argv) < 2 or sys.argv[1] not in studies:
        sys.exit(__doc__)
    studies[sys.argv[1]](int(sys.argv[2]) if len(sys.argv) > 2 else 3)
