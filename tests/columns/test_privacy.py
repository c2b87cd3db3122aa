import pandas as pd
import pytest

from auditkit.columns.privacy import is_private


@pytest.mark.parametrize(
    ("heading", "cell", "private"),
    [
        ("Mobile", 7700900123.0, True),
        ("VAT number", "GB432109876", True),
        ("Paid to", "GB82 WEST 1234 5698 7654 32", True),
        ("Phone minutes", 120.0, False),
        ("CIF value", 950.0, False),
        ("VAT", 20.0, False),
    ],
)
def test_contact_details_are_private_and_measures_are_not(heading, cell, private):
    assert is_private(pd.Series([cell], name=heading)) == private
