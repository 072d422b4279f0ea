"""Section 3 of Epstein and Feldman, on simulated data: `python bench/experiments FOLDER`.

Writes results.md and its plots. Needs the `test` extra.
"""

import argparse
import sys
from pathlib import Path

from figures import accuracy, error_against_size, time_against_error
from pictures import circles_over_images
from trials import FULL, QUICK

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument(
    "--quick", action="store_true", help="few seeds and small sets, to check it runs"
)
options = parser.parse_args()
options.folder.mkdir(parents=True, exist_ok=True)
plan = QUICK if options.quick else FULL

sections = [
    "# Results of the paper's experiments\n\n"
    f"Written by `python bench/experiments{' --quick' * options.quick}`, on simulated data "
    f"with {plan.seeds} seeds. "
    "Tables give the median over seeds and, in brackets, the 90th percentile; bands and boxes span "
    "the quartiles. [Method and conclusions](../experiments.md)."
]
for experiment in error_against_size, time_against_error, accuracy, circles_over_images:
    print(experiment.__name__.replace("_", " "), file=sys.stderr, flush=True)
    sections += experiment(plan, options.folder)
(options.folder / "results.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")
