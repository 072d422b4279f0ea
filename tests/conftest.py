from public_data import data  # noqa: F401
