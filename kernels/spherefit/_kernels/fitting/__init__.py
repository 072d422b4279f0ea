"""The global search, and circles in space."""
