"""Accuracy of `detect`: `python bench/study_detect.py scenes`; `scans` needs SPHEREFIT_DATA."""

import argparse
import math
import os
import sys
from pathlib import Path

import numpy as np

import pcl
import spherefit as sf

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import recorded
import scenes

NOISE = 0.005


def simulated(seeds):
    """Spheres missed and false ones reported, with every sphere asked for."""
    sizes = 300, 3000, 30_000
    print("| Scene | Spheres |", " | ".join(f"n = {n:,}" for n in sizes), "|")
    for name, make in (scenes.WITH_SPHERES | scenes.WITHOUT_SPHERES).items():
        cells = []
        for n in sizes:
            missed = false = 0
            for seed in seeds:
                made = make(np.random.default_rng(seed), n, NOISE)
                points, spheres = made if name in scenes.WITH_SPHERES else (made, [])
                found = sf.detect(points, max_count=None, rng=seed)
                right = scenes.matches(found, spheres, 3 * NOISE)
                missed, false = missed + len(spheres) - right, false + len(found) - right
            cells.append(f"{missed} missed, {false} false")
        print(f"| {name} | {len(spheres) * len(seeds)} |", " | ".join(cells), "|", flush=True)


def scans(seeds):
    """Centre errors in millimetres, beside PCL at a range of thresholds."""
    data = Path(os.environ["SPHEREFIT_DATA"])
    targets = recorded.scanner_targets_in_mm(data)
    profiles, free = recorded.ball_profiles(data), (0, math.inf)
    print("| Data | Radius | Method | Median | Worst | Within 0.05 mm |")
    for name, cases, radius, thresholds in [
        ("scans", targets, free, (0.2, 0.3, 0.5, 1)),
        ("profiles", profiles, (5, 25), (0.05, 0.1, 0.2)),
        ("profiles", profiles, free, (0.05, 0.1, 0.2)),
    ]:
        ours = [sf.detect(p, radius=radius, rng=s)[0].center - c for p, c in cases for s in seeds]
        peers = {
            f"PCL, {t}": [pcl.Ransac(p, t, radius)()[0] - c for p, c in cases] for t in thresholds
        }
        for method, offsets in ({"detect": ours} | peers).items():
            errors = np.linalg.norm(offsets, axis=1)
            figures = f"{np.median(errors):.3f} | {errors.max():.3f} | {np.mean(errors < 0.05):.1%}"
            print(f"| {name} | {radius} | {method} | {figures} |")


if __name__ == "__main__":
    studies = {"scenes": simulated, "scans": scans}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seeds", type=int, default=20)
    args = parser.parse_args()
    studies[args.study](range(1000, 1000 + args.seeds))
