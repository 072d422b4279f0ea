"""``spherefit detect``: the spheres among other things in each file."""

import argparse

from . import images, options, report, status

_EXAMPLES = """
    spherefit detect scan.xyz
    spherefit detect profiles/*.csv --columns x,z --radius 5:25 -o balls.csv
    spherefit detect room.laz --radius 0.0725 --max-count all --json
    spherefit detect coins.png --overlay found.png
"""


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "detect", _run, "find spheres among other things", _EXAMPLES
    )
    options.add_point_files(parser, weights=False)
    options.add_radius(parser)
    parser.add_argument(
        "--threshold",
        type=options.positive,
        metavar="DISTANCE",
        help="the greatest distance of an inlier (default: four times the estimated noise)",
    )
    parser.add_argument(
        "--max-count",
        type=lambda text: None if text == "all" else options.count(text),
        default=argparse.SUPPRESS,
        metavar="N|all",
        help="the most spheres to report from each file (default: 1)",
    )
    options.add_seed(parser)
    options.add_report(parser)
    images.add_options(parser)


def _in_points(file: str, args: argparse.Namespace) -> list[report.Row]:
    import numpy as np

    import spherefit as sf

    cloud = options.load_points(file, args)
    found = sf.detect(
        cloud.points,
        radius=args.radius,
        threshold=args.threshold,
        max_count=getattr(args, "max_count", 1),
        rng=args.seed,
    )
    return [
        report.fields(fit, n_inliers=np.size(fit.inliers), columns=list(cloud.columns))
        for fit in found
    ]


def _run(args: argparse.Namespace) -> int:
    def analyse(file: str) -> list[report.Row]:
        rows = (images.in_image if images.is_image(file, args) else _in_points)(file, args)
        if not rows:
            status.say(f"{report.display_name(file)}: no sphere found")
        return rows

    return report.report_files(args, analyse)
