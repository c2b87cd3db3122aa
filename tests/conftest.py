import shutil
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real data that lies beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data in ../shared/data is not here")
    return SHARED_DATA


@pytest.fixture(scope="session")
def soffice():
    return shutil.which("soffice") or pytest.skip("LibreOffice is not on PATH")
