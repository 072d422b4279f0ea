"""Accuracy studies of `fit` on simulated points: `python bench/study_fit.py optimum|intervals`."""

import argparse
import sys
from pathlib import Path

import numpy as np

import spherefit as sf

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from families import reference_cost, seeded_set


def optimum(seeds):
    """How often `fit` reaches the cost of an independent multi-start search."""
    excesses = {}
    for seed in seeds:
        family, points = seeded_set(seed)
        reference = reference_cost(points)
        excesses.setdefault(family, []).append(
            (sf.fit(points).cost - reference) / (reference + 1e-6)
        )
    excesses["all"] = np.concatenate(list(excesses.values()))
    print("| Family | Sets | Within 1e-6 | Worst excess |\n|---|---|---|---|")
    for family, excess in excesses.items():
        share = np.mean(np.array(excess) <= 1e-6)
        print(f"| {family} | {len(excess)} | {share:.1%} | {max(*excess, 0):.0e} |")


def intervals(seeds):
    """The least and greatest coverage, over the parameters, of 1.96 standard errors."""
    sizes = 30, 100, 1000
    print(
        "| Objective | d | Arc |", " | ".join(f"n = {n}" for n in sizes), "|\n" + "|---" * 6 + "|"
    )
    for objective in "median", "least-squares":
        for d, arc in (2, 360), (2, 60), (3, 360), (3, 60):
            cells = []
            for n in sizes:
                hits = []
                for seed in seeds:
                    points = sf.simulate_sphere(n, d, noise=0.005, outliers=0, arc=arc, rng=seed)
                    fit = sf.fit(points, objective=objective)
                    errors = np.sqrt(np.diag(sf.uncertainty(points, fit).covariance))
                    hits.append(np.abs([*fit.center, fit.radius - 1]) <= 1.96 * errors)
                shares = 100 * np.mean(hits, axis=0)
                cells.append(f"{shares.min():.1f} to {shares.max():.1f}%")
            print(f"| {objective} | {d} | {arc}° |", " | ".join(cells), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["optimum", "intervals"])
    parser.add_argument("--sets", type=int, default=600)
    options = parser.parse_args()
    globals()[options.study](range(10_000, 10_000 + options.sets))
