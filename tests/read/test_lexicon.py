import pytest

from auditkit.lexicon import MARKS, heading_type, meaning, senses, words


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("UnitPrice (€)", ["unit", "price"]),
        ("Beløb_2024", ["belob"]),
        ("Сумма операции", ["сумма", "операции"]),
        ("账户余额", ["账户", "余额"]),
    ],
)
def test_headings_are_cut_into_words_in_any_script(heading, expected):
    assert words(heading) == expected


@pytest.mark.parametrize(
    ("heading", "kind", "said"),
    [
        ("Umsatz", "money", "money"),
        ("Stundensatz", "rate", "price"),
        ("差引残高", "balance", "balance"),
        ("거래금액", "money", "money"),
        ("Количество", "quantity", "quantity"),
        ("VAT registration number", "identifier", "id"),
        ("Rechnungsdatum", "date", ""),
    ],
)
def test_what_a_heading_promises(heading, kind, said):
    assert (heading_type(heading), meaning(heading)) == (kind, said)


def test_some_words_count_only_together():
    assert "bank_account" in senses("Bank account")
    assert "bank_account" not in senses("Account") | senses("Bank charges")


def test_one_list_may_take_in_another():
    assert {"gepruft", "✓", "io"} <= MARKS["checked"]
