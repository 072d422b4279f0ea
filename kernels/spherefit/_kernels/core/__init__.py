"""Clouds, spheres, sampling and the descent, on which the other kernels build."""
