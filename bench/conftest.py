"""What all benchmarks share. `python bench/report.py` turns their results into a table."""

import pytest

from public_data import data  # noqa: F401


@pytest.fixture
def race(benchmark):
    """Time one entrant in one row of the table.

    `race(row, entrant, function, accuracy, per=1)` times `function()`, which does `per` items of
    work, and records `accuracy(result)`, a short text. Entrants of this project are named
    "spherefit" or "spherefit, <variant>"; all the others in a row are its peers or its floor.
    """

    def run(row, entrant, function, accuracy=lambda result: "", per=1):
        function()  # compiles
        benchmark.group = row
        result = benchmark(function)
        benchmark.extra_info.update(entrant=entrant, accuracy=accuracy(result), per=per)
        return result

    return run
