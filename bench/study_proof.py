"""Studies of the proof on simulated points: `python bench/study_proof.py families|reach`."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

import spherefit as sf

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from families import reference_cost, seeded_set
from test_thinnest import multistart


def families(seeds):
    """Whether every proof closes, and stays below what an independent search finds."""
    print("| Objective | Sets | Proved | Bounds above the search | Costs above the search |")
    print("|---" * 5 + "|")
    for objective, search in ("median", reference_cost), ("thinnest", multistart):
        proved = false = worse = 0
        for seed in seeds:
            _, points = seeded_set(seed)
            found, reference = sf.fit(points, objective=objective, eps=1e-3), search(points)
            proved += found.stop == "proved"
            false += found.lower_bound > reference
            worse += found.cost > reference * (1 + 1e-6) + 1e-12
        print(f"| {objective} | {len(seeds)} | {proved} | {false} | {worse} |", flush=True)


def reach(limit):
    """Processor seconds for eps = 1e-3 on 200 points, or the gap left at the time limit."""
    shapes = {
        "Sphere, 1% noise": lambda d: sf.simulate_sphere(200, d, outliers=0),
        "The same with 20% outliers": lambda d: sf.simulate_sphere(200, d),
        "Gaussian blob": lambda d: np.random.default_rng(0).normal(size=(200, d)),
    }
    print("| Points | d = 2, 3, ... |\n|---|---|")
    sf.fit(sf.simulate_sphere(200), eps=1e-3)
    for name, shape in shapes.items():
        cells = []
        for d in range(2, 65):
            points, start = shape(d), time.process_time()
            found = sf.fit(points, eps=1e-3, time_limit=limit)
            if found.stop != "proved":
                cells.append(f"open, bound {found.lower_bound / found.cost:.0%} of the cost")
                break
            cells.append(f"{time.process_time() - start:.2g}")
        print(f"| {name} | {'; '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["families", "reach"])
    parser.add_argument("--sets", type=int, default=300)
    parser.add_argument("--time-limit", type=float, default=30.0)
    args = parser.parse_args()
    if args.study == "families":
        families(range(1000, 1000 + args.sets))
    else:
        reach(args.time_limit)
