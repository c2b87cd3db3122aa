"""Cell references, against openpyxl's reading of them."""

import pytest
from openpyxl.utils import absolute_coordinate, get_column_letter, range_boundaries

from auditkit.ooxml.cells import MOST_COLUMNS
from auditkit.ooxml.references import absolute, column_letters, column_number, edges


def test_every_column_has_its_letters():
    for number in range(1, MOST_COLUMNS + 1):
        letters = get_column_letter(number)
        assert (column_letters(number), column_number(letters)) == (letters, number)


@pytest.mark.parametrize("cells", ["C7", "B2:AA90", "$A$1:$XFD$1048576"])
def test_ranges(cells):
    assert edges(cells) == range_boundaries(cells)
    assert absolute(cells) == absolute_coordinate(cells)
