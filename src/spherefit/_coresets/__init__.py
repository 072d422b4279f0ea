"""Sensitivity bounds, coresets and streams."""
