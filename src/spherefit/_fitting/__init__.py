"""The sphere closest to all the points."""
