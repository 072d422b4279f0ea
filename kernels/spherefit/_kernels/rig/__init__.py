"""The tracker's step."""
