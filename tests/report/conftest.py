import pytest
from report_ledgers import findings_of, purchases


@pytest.fixture(scope="session")
def findings():
    return findings_of(purchases())
