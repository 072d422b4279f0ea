"""``spherefit fit``: the sphere closest to all the points of each file."""

import argparse

from . import options, report

_EXAMPLES = """
    spherefit fit scan.xyz
"""


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "fit", _run, "find the sphere closest to all the points", _EXAMPLES
    )
    options.add_point_files(parser)
    options.add_radius(parser)
    options.add_seed(parser)
    options.add_report(parser)


def _run(args: argparse.Namespace) -> int:
    import spherefit as sf

    def analyse(file: str) -> list[report.Row]:
        cloud = options.load_points(file, args)
        found = sf.fit(cloud.points, weights=cloud.weights, radius=args.radius, rng=args.seed)
        return [report.fields(found, columns=list(cloud.columns))]

    return report.report_files(args, analyse)
