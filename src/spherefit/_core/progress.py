"""Progress bars on standard error."""

import sys
from typing import Any


def progress_bar(iterable: Any = None, *, show: bool = True, **options: Any) -> Any:
    """A tqdm bar that appears only on a terminal, only after half a second, and leaves no trace."""
    from tqdm import tqdm

    hidden = not (show and sys.stderr and sys.stderr.isatty())
    return tqdm(iterable, disable=hidden, delay=0.5, leave=False, **options)
