"""Spheres among other things."""
