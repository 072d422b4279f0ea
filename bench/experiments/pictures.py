"""Figure 7: circles over images."""

from collections import defaultdict

import cv2
import numpy as np
from matplotlib.patches import Circle

import spherefit as sf
from spherefit.plot import new_figure
from tables import picture, spread, table
from trials import hough

SIDE = 400
COLORS = {
    "exhaustive on the coreset": "lime",
    "Improved RANSAC": "red",
    "OpenCV's Hough": "yellow",
    "detect_in_image": "cyan",
}


def _circles(image, seed):
    """The paper's methods see the bright pixels, weighted by brightness."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    rows, columns = np.nonzero(grey > cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)[0])
    points, weights = np.column_stack([columns, rows]), grey[rows, columns]
    found = sf.coreset(points, weights=weights, size=80, rng=seed)
    fits = [
        sf.exhaustive(found.points, weights=found.weights),
        sf.ransac(points, weights=weights, coreset_size=200, rng=seed),
        next(iter(sf.detect_in_image(image, max_count=1)), None),
    ]
    circles = [fit and np.append(fit.center, fit.radius) for fit in fits]
    circles.insert(2, hough(grey, (SIDE // 8, SIDE // 2)))
    return dict(zip(COLORS, circles, strict=True))


def circles_over_images(plan, folder):
    figure = new_figure(14, 3.9)
    panels, errors = list(figure.subplots(1, min(plan.seeds, 4))), defaultdict(list)
    for seed in range(plan.seeds):
        rng = np.random.default_rng(seed)
        center, radius = SIDE * rng.uniform(0.42, 0.58, 2), SIDE * rng.uniform(0.2, 0.33)
        width = radius * rng.uniform(0.08, 0.3)
        image = sf.simulate_ring_of_fire(SIDE, center=center, radius=radius, width=width, rng=seed)
        for name, circle in _circles(image, seed).items():
            misses = np.full(3, np.inf) if circle is None else circle - [*center, radius]
            errors[name].append([np.hypot(*misses[:2]), abs(misses[2])])
            if seed < len(panels) and circle is not None:
                panels[seed].add_patch(
                    Circle(circle[:2], circle[2], fill=False, color=COLORS[name], label=name)
                )
        if seed < len(panels):
            panels[seed].imshow(image)
            panels[seed].set_axis_off()
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=4,
        facecolor="silver",
    )
    rows = [
        [name, *(spread(e, "{:.2f}") for e in np.transpose(pairs))]
        for name, pairs in errors.items()
    ]
    return [
        "## Circles over images (Figure 7)",
        picture(figure, folder, "images", "Four methods' circles over simulated rings of fire"),
        table(["Method", "Centre error, pixels", "Radius error, pixels"], rows),
    ]
