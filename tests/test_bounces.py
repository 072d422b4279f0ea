import csv
import json
import subprocess
import sys

import numpy as np
import pytest

import spherefit as sf
from profiles import RADIUS, X, frame
from spherefit.cli import main, status
from spherefit.rig import add_pressure, compare_boards, find_bounces, read_pressure, simulate_drop


def bounces_of(drop, sign=1.0):
    return find_bounces(sf.Tracker(sign * drop.x, radius=8.0).track(drop.frames, drop.times))


@pytest.mark.parametrize("sign", [1.0, -1.0])
@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({}, 6),
        ({"rate": 200.0}, 4),
        ({"rate": 20_000.0, "duration": 0.45}, 2),
        ({"contact_time": 1e-6}, 6),
        ({"contact_time": 0.005}, 6),
        ({"restitution": 0.2}, 1),
        ({"height": 20.0}, 4),  # held in view
        ({"height": 600.0, "duration": 2.0}, 5),  # apexes out of view
        ({"occlusion": 1.0}, 3),  # impacts out of view
        ({"noise": 0.0}, 6),
    ],
)
def test_bounces_match_the_truth(options, least, sign):
    drop = simulate_drop(**options)
    bounces = bounces_of(drop, sign)
    assert len(bounces) >= least
    for bounce, (time, fast, slow) in zip(bounces, drop.impacts, strict=False):
        assert bounce.time == pytest.approx(time, abs=0.1 * drop.times[1])
        assert (bounce.speed_in, bounce.speed_out) == pytest.approx((fast, slow), rel=0.005)
        assert bounce.restitution == pytest.approx(slow / fast, rel=0.005)
        assert bounce.apex_height == pytest.approx(slow**2 / 2 / 9810.0, rel=0.01)
        assert bounce.g == pytest.approx(9810.0, rel=0.005)


def test_a_path_from_other_equations():
    """Instant bounces toward rising x, begun in mid-rise, with lost frames."""
    random = np.random.default_rng(1)
    times = np.sort(random.choice(400, 300, replace=False)) * 1e-3
    heights = np.select(
        [times < 0.1, times < 0.22],
        [(0.1 - times) * (750.0 - 4905.0 * (0.1 - times)), 4905.0 * (times - 0.1) * (0.22 - times)],
        np.maximum(4905.0 * (times - 0.22) * (0.316 - times), 0.0),
    )
    path = sf.Tracker(X, radius=RADIUS).track([frame(random, 15.0 - h) for h in heights], times)
    first, second = find_bounces(path)
    assert (first.time, second.time) == pytest.approx((0.1, 0.22), abs=2e-5)
    assert (first.restitution, second.restitution) == pytest.approx((588.6 / 750, 0.8), rel=0.002)


def test_no_bounce_is_made_up():
    drop = simulate_drop()
    for frames in (slice(0), slice(100), slice(300), slice(1750, None)):
        assert find_bounces(sf.Tracker(drop.x).track(drop.frames[frames], drop.times[frames])) == []
    assert bounces_of(simulate_drop(restitution=0.0)) == []


def test_two_drops_in_one_recording():
    drop = simulate_drop()
    path = sf.Tracker(drop.x, radius=8.0).track(np.tile(drop.frames, (2, 1)), np.arange(4000) / 2e3)
    bounces = find_bounces(path)
    assert sum(bounce.time > 1.0 for bounce in bounces) >= 5
    assert [bounce.restitution for bounce in bounces] == pytest.approx([0.7] * len(bounces), 0.005)


@pytest.mark.parametrize(("offset", "polarity"), [(0.0, 1.0), (12.5, -1.0), (-0.2, 1.0)])
def test_pulses_are_matched_whatever_the_clock(offset, polarity):
    drop = simulate_drop(contact_time=0.002)
    log = drop.pressure[:, 0] + offset, polarity * drop.pressure[:, 1:]
    kilograms = 2.5e-6 * 4.0 / 3.0 * np.pi * 8.0**3
    for bounce in add_pressure(bounces_of(drop), log)[:4]:
        impulse = kilograms * 1e-3 * (bounce.speed_in + bounce.speed_out)
        assert bounce.peak == pytest.approx(0.5 * np.pi * impulse / 0.002, rel=0.02)
        assert bounce.peaks["1"] == pytest.approx(0.6 * bounce.peak, rel=0.03)
        assert bounce.contact_time == pytest.approx(0.002, rel=0.02)


def test_an_impact_outside_the_log_has_no_pulse():
    drop = simulate_drop()
    late = drop.pressure[drop.pressure[:, 0] > 0.3]
    first, second, *_ = add_pressure(bounces_of(drop), (late[:, 0], late[:, 1]))
    assert (first.peak, first.contact_time) == (None, None)
    assert second.peak > 0.0


def test_boards_are_compared():
    boards = {str(e): bounces_of(simulate_drop(restitution=e)) for e in (0.4, 0.8)} | {"none": []}
    rows = compare_boards(boards)
    assert [row["restitution"] for row in rows[:2]] == pytest.approx([0.4, 0.8], rel=0.002)
    assert (rows[2]["bounces"], rows[2]["restitution"]) == (0, None)


def labview(x_columns, segments, separator="\t", decimal="."):
    lines = ["LabVIEW Measurement|", "Writer_Version|2", "Reader_Version|2"]
    lines += [f"Separator|{'Comma' if separator == ',' else 'Tab'}", "Decimal_Separator|."]
    lines += [f"X_Columns|{x_columns}", "Date|2021/07/08", "***End_of_Header***|"]
    second = "X_Value|" * (x_columns == "Multi")
    for samples in np.split(np.arange(12), segments):
        lines += ["|", "Channels|2||", f"Samples|{len(samples)}|{len(samples)}|"]
        lines += [f"X0|{samples[0] / 8:E}|{samples[0] / 8:E}|", "Delta_X|0.125000|0.125000|"]
        lines += ["***End_of_Header***|||", f"X_Value|left|{second}right|Comment"]
        for i in samples:
            time = "" if x_columns == "No" else f"{i / 8:f}"
            lines.append(f"{time}|{i:f}|{f'{time}|' if second else ''}{-i:f}" + "|go" * int(i == 0))
    return "\r\n".join([*lines, ""]).replace(".", decimal).replace("|", separator)


@pytest.mark.parametrize("x_columns", ["One", "Multi", "No"])
@pytest.mark.parametrize("segments", [1, 3])
@pytest.mark.parametrize("marks", ["\t.", "\t,", ",."])
def test_labview_logs(tmp_path, x_columns, segments, marks):
    (tmp_path / "log.lvm").write_bytes(labview(x_columns, segments, *marks).encode())
    log = read_pressure(tmp_path / "log.lvm")
    assert log.names == ("left", "right")
    assert log.times.tolist() == [i / 8 for i in range(12)]
    assert log.channels.tolist() == [[i, -i] for i in range(12)]


def test_delimited_logs(tmp_path):
    (tmp_path / "log.csv").write_text("index;A (N);Time (ms)\n1;0,5;0\n2;0,7;2\n3;0,1;4\n")
    log = read_pressure(tmp_path / "log.csv")
    assert (log.times.tolist(), log.names) == ([0.0, 0.002, 0.004], ("A (N)",))
    (tmp_path / "log.csv").write_text("a,b\n3,1\n2,1\n4,1\n")
    with pytest.raises(sf.InputError, match="rising times"):
        read_pressure(tmp_path / "log.csv")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, code=status.DONE):
        assert main(line.split()) == code
        return capsys.readouterr()

    return command


def rows_of(name):
    with open(name, newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_writes_its_tables_and_picture(run, tmp_path):
    pytest.importorskip("matplotlib")
    run("simulate drop --duration 0.6 -o a.csv --pressure log.csv --truth truth.csv")
    shown = run("track a.csv --radius 8 --pressure log.csv -o p.csv --bounces b.csv --plot a.png")
    path, truth, bounces = rows_of("p.csv"), rows_of("truth.csv"), rows_of("b.csv")
    assert "restitution" in shown.out
    assert len(path) == len(truth)
    assert float(path[280]["x"]) == pytest.approx(float(truth[280]["x"]), abs=0.02)
    assert [float(row["restitution"]) for row in bounces] == pytest.approx([0.7] * 3, rel=0.005)
    assert float(bounces[0]["contact_time"]) == pytest.approx(0.001, rel=0.02)
    assert (tmp_path / "a.png").stat().st_size > 20_000


def test_the_command_compares_boards_and_outlasts_a_bad_file(run):
    run("simulate drop --restitution 0.4 -o foam.npz")
    run("simulate drop --restitution 0.8 -o steel.npz")
    run(
        "track foam.npz gone.npz steel.npz --summary s.csv -o p.csv --bounces b.csv",
        status.BAD_FILE,
    )
    assert [float(r["restitution"]) for r in rows_of("s.csv")] == pytest.approx([0.4, 0.8], 0.005)
    for table in ("p.csv", "b.csv"):
        assert {row["file"] for row in rows_of(table)} == {"foam.npz", "steel.npz"}


def test_the_command_calibrates_the_papers_frames(run):
    np.save("paper.npy", simulate_drop().frames / 112.0)
    assert "--scale auto" in run("track paper.npy --scale 1 --bounces b.csv", status.NOT_FOUND).err
    assert rows_of("b.csv") == []
    summary = json.loads(run("track paper.npy --scale auto --rate 2000 --json").out)
    assert summary["impacts"][0]["restitution"] == pytest.approx(0.7, rel=0.005)


@pytest.mark.parametrize("line", ["a b --pressure c", "- --plot a.png", "a --scale 0", "- a"])
def test_contradictory_options(run, line):
    assert "error" in run(f"track {line}", status.USAGE).err


def test_standard_input_is_answered_line_by_line(tmp_path):
    drop = simulate_drop(duration=0.15)
    command = [sys.executable, "-m", "spherefit", "track", "-", "--json", "-o", tmp_path / "p.csv"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, **pipes) as child:
        print("time", *drop.x, sep=",", file=child.stdin)
        for i in range(280, 290):
            print(drop.times[i], *drop.frames[i], sep=",", file=child.stdin)
            answer = json.loads(child.stdout.readline())
            assert answer["center"] == pytest.approx(drop.centers[i], abs=0.06)
        print("1,2,3", file=child.stdin)
    assert child.returncode == status.BAD_FILE
    assert len(rows_of(tmp_path / "p.csv")) == 10


def test_frames_with_no_positions_are_calibrated_unasked(run):
    drop = simulate_drop(duration=0.4)
    np.savetxt("bare.csv", drop.frames, "%.4f", ";")
    shown = run("track bare.csv --rate 2000 --json")
    assert "in beams" in shown.err
    summary = json.loads(shown.out)
    assert summary["radius"] == pytest.approx(8 / (drop.x[1] - drop.x[0]), rel=0.005)
    assert summary["restitution"] == pytest.approx(0.7, rel=0.005)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Sample,Time,A", "{i},{t},{a}"),
        ("Nr,Zeit,A", "{i},{t},{a}"),
        ("Time,A", "0:00:{t:06.3f},{a}"),
    ],
)
def test_a_log_may_count_its_samples_or_give_times_of_day(tmp_path, header, row):
    times = np.arange(50) / 1000
    rows = (row.format(i=i, t=t, a=i % 3) for i, t in enumerate(times))
    (tmp_path / "log.csv").write_text("\n".join([header, *rows, ""]))
    log = read_pressure(tmp_path / "log.csv")
    assert log.names == ("A",)
    assert log.times == pytest.approx(times)
