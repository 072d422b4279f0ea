import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not part of this repository."""
    folder = os.environ.get("SPHEREFIT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SPHEREFIT_DATA does not name the folder of public data sets")
    return Path(folder)
