"""How often and how well `detect_in_image` finds simulated circles. Prints a Markdown table."""

import cv2
import numpy as np

import spherefit as sf

TRIALS, SIDE = 200, 256
Y, X = np.mgrid[:SIDE, :SIDE]


def disc(x, y, radius):
    return np.clip(radius + 0.5 - np.hypot(X - x, Y - y), 0, 1)


def noisy_disc(deviation, low):
    def make(rng, x, y):
        radius = rng.uniform(low, 100)
        image = disc(x, y, radius) + rng.normal(0, deviation, X.shape)
        return (image if deviation else np.round(255 * image)), [(x, y, radius)]

    return make


def half_outside(rng, _, y):
    circle = (rng.uniform(0, 10), y, rng.uniform(20, 100))
    return disc(*circle) + rng.normal(0, 0.05, X.shape), [circle]


def washer(rng, x, y):
    outer = rng.uniform(40, 100)
    inner = outer * rng.uniform(0.3, 0.8)
    image = disc(x, y, outer) - disc(x, y, inner) + rng.normal(0, 0.05, X.shape)
    return image, [(x, y, outer), (x, y, inner)]


def fire(rng, x, y):
    radius = rng.uniform(50, 90)
    image = sf.simulate_ring_of_fire(SIDE, center=(x, y), radius=radius, rng=rng)
    return image, [(x, y, radius)]


def noise(rng, *_):
    return cv2.GaussianBlur(rng.normal(size=X.shape), (0, 0), rng.uniform(0.1, 6)), []


def boxes_and_lines(rng, *_):
    image = np.full(X.shape, 128, np.uint8)
    for _ in range(rng.integers(1, 20)):
        box = rng.uniform(0, SIDE, 2).tolist(), rng.uniform(4, 90, 2).tolist(), rng.uniform(0, 90)
        cv2.fillPoly(image, [cv2.boxPoints(box).astype(int)], rng.uniform(0, 255))
        start, end = rng.integers(SIDE, size=(2, 2)).tolist()
        cv2.line(image, start, end, rng.uniform(0, 255), 2, cv2.LINE_AA)
    return image + rng.normal(0, 3, X.shape), []


SCENES = {
    "Disc, radius 4 to 100, no noise": noisy_disc(0, 4),
    "Disc, radius 10 to 100, noise 0.05": noisy_disc(0.05, 10),
    "Disc, radius 40 to 100, noise 1": noisy_disc(1, 40),
    "Disc half outside, noise 0.05": half_outside,
    "Washer, noise 0.05": washer,
    "Ring of fire, 10 to 18 wide": fire,
    "Noise, white to blurred": noise,
    "Boxes and lines": boxes_and_lines,
}


def main():
    print(f"| Scene | Right count, of {TRIALS} | Median error | Worst error |\n|---|---|---|---|")
    for name, make in SCENES.items():
        rng, right, errors = np.random.default_rng(0), 0, []
        for _ in range(TRIALS):
            image, truth = make(rng, *rng.uniform(115, 140, 2))
            found = np.array([(*fit.center, fit.radius) for fit in sf.detect_in_image(image)])
            if len(found) == len(truth):
                right += 1
                for circle in truth:
                    off = found - circle
                    errors.append(np.maximum(np.hypot(off[:, 0], off[:, 1]), abs(off[:, 2])).min())
        figures = f"{np.median(errors):.3f} | {max(errors):.3f}" if errors else "- | -"
        print(f"| {name} | {right} | {figures} |")


if __name__ == "__main__":
    main()
