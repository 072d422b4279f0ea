"""Each subcommand from start to exit, on a small and a large simulated file."""

import pytest

from test_startup import output

FILES = {
    "1,000 points, CSV": ("small.csv", "sphere -n 1000"),
    "1,000,000 points, CSV": ("large.csv", "sphere -n 1e6"),
    "10,000,000 points, .npy": ("huge.npy", "sphere -n 1e7"),
    "a drop, .npz": ("drop.npz", "drop"),
    "a ring of fire, PNG": ("fire.png", "fire"),
}
CLOUDS = list(FILES)[:3]
CASES = [
    *((command, kind) for command in ("fit", "detect", "coreset") for kind in CLOUDS),
    ("track", "a drop, .npz"),
    ("detect", "a ring of fire, PNG"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    for name, simulation in FILES.values():
        output("-m", "spherefit", "simulate", *simulation.split(), "-o", folder / name)
    return folder


@pytest.mark.benchmark(min_rounds=3)
@pytest.mark.parametrize(("command", "kind"), CASES)
@pytest.mark.parametrize("name", ["spherefit", "import numba"])
def test_command(race, folder, command, kind, name):
    ours = "-m", "spherefit", command, folder / FILES[kind][0]
    line = ours if name == "spherefit" else ("-c", name)
    race(f"command `{command}`, {kind}", name, lambda: output(*line))
