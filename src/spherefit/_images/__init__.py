"""Circles in pictures."""
