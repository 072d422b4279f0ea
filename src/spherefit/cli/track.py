"""``spherefit track``: a ball's path and bounces in a line profiler's recordings."""

import argparse
from typing import TYPE_CHECKING, Any

import spherefit as sf

from . import options, report, status
from .track_results import Tracked, write_results

if TYPE_CHECKING:
    from ..io import Recording
    from ..rig import Trajectory

_EXAMPLES = """
    spherefit track drop.npz --radius 8 -o path.csv --bounces bounces.csv --plot drop.png
    spherefit track rubber.csv --radius 5:12 --rate 4000 --pitch 0.3 --pressure rubber.lvm
    spherefit track boards/*.npz --radius 8 --summary boards.csv
    profiler-client | spherefit track - --radius 8 --scale 1e-5 --json
"""
_UNTIMED = "it has no times to match the pressure log's: give --rate"
_NOT_FOUND = (
    "no ball found; check --radius (half the diameter), and that depths times --scale are in the "
    "units of x (--scale auto calibrates it)"
)
_UNSCALED = (
    "x is only the beam's number, and a stream cannot be calibrated: give --pitch or --scale "
    "(tracking a saved recording reports its scale)"
)
_IN_BEAMS = "x is the beam's number, so lengths and --radius are in beams; --pitch gives their unit"


def _scale(text: str) -> float | str:
    return text if text == "auto" else options.finite(text)


def _codes(text: str) -> str | list[float]:
    if text.lower() in ("keyence", "gocator", "scancontrol"):
        return text
    return [] if text == "none" else [options.finite(code) for code in text.split(",")]


def register(commands: options.Commands) -> None:
    summary = "track a ball through a line profiler's frames, and measure its bounces"
    parser = options.add_command(commands, "track", _run, summary, _EXAMPLES)
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="delimited text with a frame in each row, Gocator's CSV, .npy or .npz; "
        "- answers each line of standard input as it arrives",
    )
    options.add_radius(parser)
    options.add_seed(parser)
    sensor = parser.add_argument_group("the sensor")
    add, either = sensor.add_argument, argparse.BooleanOptionalAction
    add("--pitch", type=options.positive, metavar="DX", help="beam spacing, in place of any x")
    add("--rate", type=options.positive, metavar="HZ", help="frame rate, in place of any times")
    add(
        "--scale",
        type=_scale,
        metavar="S|auto",
        help="from readings to x's units; auto makes the ball round "
        "(default: 1, or auto where x is the beam's number)",
    )
    add(
        "--invalid",
        type=_codes,
        metavar="CODES",
        help="keyence, gocator, scancontrol, none, or as in --invalid=-999,0 (default: all three)",
    )
    add("--readings", choices=["depth", "height"], help="(default: either)")
    add("--backdrop", metavar="FILE", help="a recording with no ball, or none (default: learn it)")
    add("--budget", type=options.positive, metavar="SECONDS", help="the time for one frame")
    add("--time-column", action=either, help="whether rows begin with a time (default: detect)")
    add("--x-row", action=either, help="whether the first row holds x (default: detect)")
    options.add_decimal(sensor)
    add = parser.add_argument_group("sensors below the board").add_argument
    add("--pressure", action="append", metavar="LOG", help=".lvm or a table; once for each FILE")
    add("--offset", type=options.finite, metavar="SECONDS", help="its clock minus the frames'")
    parser.add_argument("--json", action="store_true", help="print one JSON object per line")
    options.add_output(parser, "-o", "--output", help="write the trajectory, a row for each frame")
    options.add_output(parser, "--bounces", help="write a row for each impact")
    options.add_output(parser, "--summary", help="write a row for each recording")
    options.add_picture(parser, "--plot", help="draw the trajectory and some fitted frames")


def _check(args: argparse.Namespace) -> None:
    if args.pressure and len(args.pressure) != len(args.files):
        raise status.UsageError("give --pressure once for each recording, in the same order")
    if args.plot and len(args.files) > 1:
        raise status.UsageError("a picture shows one file: give one at a time")
    if args.scale == 0.0:
        raise status.UsageError("--scale must not be zero")
    if "-" in args.files:
        if len(args.files) > 1 or args.scale == "auto" or args.plot:
            raise status.UsageError(
                "frames on standard input are answered one by one, and not kept: "
                "save them to a file for --plot, --scale auto or a comparison"
            )
        if "-" in (args.bounces, args.summary):
            raise status.UsageError("standard output carries the answers: name a file")
        if args.pressure and not (args.bounces or args.summary):
            raise status.UsageError("with standard input, --pressure needs --bounces or --summary")


def _run(args: argparse.Namespace) -> int:
    _check(args)
    results, code = [], status.DONE
    for file, log in zip(args.files, args.pressure or [None] * len(args.files), strict=True):
        try:
            results.append(_analyse(file, log, args))
        except (status.UsageError, BrokenPipeError):
            raise
        except status.EXPECTED as error:
            code = max(code, status.complain(error, report.display_name(file)))
    if results:
        write_results(results, args)
    for result in results:
        if result.stop:
            raise result.stop
        if not result.trajectory.found.any():
            status.say(f"{result.file}: {_NOT_FOUND}")
            code = max(code, status.NOT_FOUND)
    return code


def _read(file: str, args: argparse.Namespace) -> "Recording":
    from ..io import read_recording

    return read_recording(file, **_layout(args), progress=True)


def _layout(args: argparse.Namespace) -> dict[str, Any]:
    return {"time_column": args.time_column, "x_row": args.x_row, "decimal": args.decimal}


def _positions(x: Any, beams: int, args: argparse.Namespace) -> Any:
    import numpy as np

    return np.arange(beams) * (args.pitch or 1.0) if x is None or args.pitch else x


def _in_beams(x: Any, args: argparse.Namespace) -> bool:
    return not args.pitch and x.ndim == 1 and x[0] in (0, 1) and all(x[1:] - x[:-1] == 1)


def _calibrate(frames: Any, x: Any, args: argparse.Namespace) -> float | None:
    """The scale that makes the ball round, if that is asked for or x has no unit."""
    from ..rig import calibrate_aspect

    if args.scale == "auto" or (args.scale is None and _in_beams(x, args)):
        try:
            return calibrate_aspect(frames, x, radius=args.radius, invalid=args.invalid)
        except sf.DegenerateError:  # Unasked, this ends as any recording with no ball does.
            if args.scale == "auto":
                raise
    return None


def _tracker(x: Any, scale: float, args: argparse.Namespace) -> "sf.Tracker":
    backdrop: Any = False if args.backdrop == "none" else None
    if args.backdrop and backdrop is None:
        backdrop = _read(args.backdrop, args).frames
    given = {name: getattr(args, name) for name in ("radius", "invalid", "readings", "budget")}
    return sf.Tracker(x, scale=scale, backdrop=backdrop, rng=args.seed, **given)


def _analyse(file: str, log: str | None, args: argparse.Namespace) -> Tracked:
    import numpy as np

    from .. import rig

    pressure = rig.read_pressure(log, decimal=args.decimal) if log else None
    calibrated, stop = None, None
    if file == "-":
        trajectory, stop = _answer_lines(args)
    else:
        recording = _read(file, args)
        frames = recording.frames
        x = _positions(recording.x, frames.shape[1], args)
        times = np.arange(len(frames)) / args.rate if args.rate else recording.times
        if times is None and pressure:
            raise sf.InputError(_UNTIMED)
        if times is None and len(frames) > 1:
            status.say(f"{file}: it has no times, so speeds are per frame; --rate gives seconds")
        if _in_beams(x, args):
            status.say(f"{file}: {_IN_BEAMS}")
        calibrated = _calibrate(frames, x, args)
        scale = calibrated or args.scale or 1.0
        tracker = _tracker(np.atleast_2d(x)[0], scale, args)
        trajectory = tracker.track(frames, times, x=x if x.ndim == 2 else None)
    bounces = []
    if file != "-" or args.bounces or args.summary:
        try:
            bounces = rig.find_bounces(trajectory)
        except sf.InputError as error:  # The trajectory is still good.
            status.say(f"{report.display_name(file)}: {error}; --rate replaces the times")
    if pressure:
        bounces = rig.add_pressure(bounces, pressure, offset=args.offset)
        if bounces and all(bounce.peak is None for bounce in bounces):
            status.say(f"{log}: no pulse is at an impact")
    if args.plot:
        from ..plot import save_figure

        figure = rig.plot_track(trajectory, frames, x, bounces, scale=scale, invalid=args.invalid)
        save_figure(figure, args.plot)
    return Tracked(report.display_name(file), trajectory, bounces, calibrated, stop)


def _answer_lines(args: argparse.Namespace) -> "tuple[Trajectory, BaseException | None]":
    """Print a line for each frame of standard input.

    Returns the frames that the tables will need, and whatever cut the input short.
    """
    import numpy as np

    from ..io import iter_frames
    from ..rig._results import SIGHTING, Sighting, Trajectory

    sf.Tracker(np.arange(16))  # Load the kernels before the first line is due.
    keeps_all = args.output not in (None, "-") or args.bounces or args.summary
    tracker, x, kept, stop = None, None, bytearray(), None
    try:
        for i, frame in enumerate(iter_frames("-", **_layout(args))):
            if tracker is None:
                if args.pressure and frame.time is None and not args.rate:
                    raise sf.InputError(_UNTIMED)
                x = frame.x
                positions = _positions(x, len(frame.depths), args)
                if args.scale is None and _in_beams(positions, args):
                    raise status.UsageError(_UNSCALED)
                tracker = _tracker(positions, args.scale or 1.0, args)
                if not args.json:
                    print(",".join(("frame", *Sighting._fields)))
            moved = None if frame.x is x or args.pitch else (x := frame.x)
            ball = tracker.update(frame.depths, i / args.rate if args.rate else frame.time, x=moved)
            if args.json:
                vectors = {"center": [ball.x, ball.z], "velocity": [ball.vx, ball.vz]}
                report.print_json({"frame": i, **ball._asdict(), **vectors})
            else:
                print(",".join(map(str, (i, *(v + 0 for v in ball)))), flush=True)
            if keeps_all or (ball.found and not kept):
                kept += np.array(tuple(ball), SIGHTING).tobytes()
    except (KeyboardInterrupt, sf.InputError) as error:
        if not (keeps_all and kept):
            raise
        stop = error  # A live stream cannot be read again, so its tables are still written.
    return Trajectory(np.frombuffer(kept, SIGHTING)), stop
