"""Markdown for the results."""

import numpy as np


def spread(values, form="{:.0e}"):
    """The median and the 90th percentile. A method that found nothing has an infinite error."""
    marks = np.quantile(values, [0.5, 0.9], method="higher")
    return "{} ({})".format(*(form.format(v) if np.isfinite(v) else "none" for v in marks))


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def picture(figure, folder, name, description):
    figure.savefig(folder / f"{name}.png", dpi=80)
    return f"![{description}]({name}.png)"
