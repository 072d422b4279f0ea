"""The public scans and profiles that detection is checked on, with their reference centres."""

import numpy as np

import spherefit as sf


def _load(path):
    return np.loadtxt(path.read_text().replace(",", " ").splitlines())


def _center(points):
    return sf.fit(points, objective="least-squares").center


def scanner_targets(data):
    """Raw scans, in metres. The reference fits the same scan as NIST trimmed it."""
    paths = sorted((data / "scanner-targets").glob("SPH*"))
    return [(_load(path), _center(_load(path.with_name("t" + path.name)))) for path in paths]


def scanner_targets_in_mm(data):
    """The same in millimetres, where PCL does better than in metres."""
    return [(1e3 * points, 1e3 * center) for points, center in scanner_targets(data)]


def ball_profiles(data):
    """Whole frames, in millimetres. The reference fits the points that their authors labelled."""
    frames = [_load(path) for path in sorted((data / "ball-profiles").glob("*.csv"))]
    return [(frame[:, :2].copy(), _center(frame[frame[:, 2] == 1, :2])) for frame in frames]
