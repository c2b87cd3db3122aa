"""Debits and credits, currencies, and exact totals."""

import random
from decimal import Decimal

import pytest
from ledger_files import csv_file, read, text_file, values, workbook

from auditkit.errors import InputError
from auditkit.records.ledger import exact_total, population


def totals(ledger, name):
    return next(column.totals for column in population(ledger).columns if column.name == name)


def test_totals_are_exact_and_their_parts_add_up():
    rng = random.Random(0)
    cents = [rng.randrange(-(10**14), 10**14) for _ in range(5_000)]
    amounts = [one / 100 for one in cents]

    assert exact_total(amounts) == Decimal(sum(cents)) / 100
    assert exact_total(amounts[:77]) + exact_total(amounts[77:]) == exact_total(amounts)
    assert [str(exact_total(one)) for one in ([], [0.1, 0.2, float("nan")], [0.005])] == [
        "0.00",
        "0.30",
        "0.005",
    ]


class TestDebitAndCredit:
    @pytest.mark.parametrize(
        ("debit", "credit", "target"),
        [
            ("Debit", "Credit", None),
            ("Paid out", "Paid in", None),
            ("Payments", "Receipts", None),
            ("Left", "Right", "left, right"),
        ],
    )
    def test_they_become_one_amount(self, debit, credit, target, tmp_path):
        rows = [
            ["Vendor", debit, credit],
            ["A", 10, ""],
            ["B", "", 4],
            ["C", "", ""],
            ["D", "x", 1],
        ]

        ledger = read(csv_file(tmp_path, rows), target=target)

        assert ledger.net == f"{debit} less {credit}"
        assert values(ledger, ledger.net) == [10, -4, None, None]
        assert "B5" in ledger.unreadable[ledger.net][3]

    def test_credits_written_as_negatives_stay_negative(self, tmp_path):
        ledger = read(text_file(tmp_path, "Vendor,Debit,Credit\nA,10,\nB,,-4\n"))

        assert values(ledger, ledger.net) == [10, -4]

    def test_no_column_is_added_where_the_file_has_one(self, tmp_path):
        assert (
            read(text_file(tmp_path, "Vendor,Debit,Credit,Amount\nA,10,,10\nB,,4,-4\n")).net is None
        )

    def test_an_unsigned_amount_is_not_their_net(self, tmp_path):
        ledger = read(text_file(tmp_path, "Vendor,Value,Debit,Credit\nA,10,10,\nB,4,,4\n"))

        assert values(ledger, ledger.net) == [10, -4]

    @pytest.mark.parametrize(
        "text",
        [
            "Payments,Receipts\n10,3\n5,4\n",
            "In,Out,Value\n1,,10\n,2,30\n",
            "Card,Amount\nDebit,1\nCredit,2\n",
            "D/C,Amount\nD,1\nC,-2\n",
            "DC,Amount\nD,1\nC,2\nE,3\n",
        ],
    )
    def test_what_only_resembles_them_is_left_alone(self, text, tmp_path):
        assert read(text_file(tmp_path, text)).net is None

    @pytest.mark.parametrize(
        ("side", "debit", "credit"),
        [("Dr/Cr", "Dr", "CR"), ("Soll/Haben-Kennzeichen", "S", "H"), ("Af Bij", "Af", "Bij")],
    )
    def test_a_column_of_sides_signs_the_amount(self, side, debit, credit, tmp_path):
        path = text_file(tmp_path, f"Vendor,Amount,{side}\nA,10,{debit}\nB,4,{credit}\nTotal,6,\n")
        name = f"Amount signed by {side}"

        for asked in (
            {},
            {"target": name},
            {"target": f"Amount,{side}"},
            {"like": {name: "number"}},
        ):
            ledger = read(path, **asked)
            assert (ledger.net, values(ledger, name)) == (name, [10, -4])
            assert values(ledger, "Amount") == [10, 4]
            assert not ledger.warnings
        assert read(path, target="Amount").net is None

    def test_an_unknown_side_is_refused(self, tmp_path):
        with pytest.raises(InputError, match="neither a debit nor a credit"):
            read(text_file(tmp_path, "Amount,D/C\n1,D\n2,X\n"), target="Amount,D/C")

    def test_a_model_gets_the_column_that_it_was_fitted_on(self, tmp_path):
        ledger = read(
            text_file(tmp_path, "Vendor,In,Out\nA,10,\nB,,4\n"), like={"In less Out": "number"}
        )

        assert values(ledger, "In less Out") == [10, -4]


class TestCurrencies:
    def test_a_column_keeps_totals_apart(self, tmp_path):
        path = text_file(tmp_path, "Vendor,Ccy,Amount\nA,EUR,1\nB,gbp,2\nC,eur,4\n,Total EUR,5\n")

        assert totals(read(path), "Amount") == {"EUR": 5, "GBP": 2}
        assert not read(path).warnings
        assert read(path, currency="none").currency is None

    def test_mixed_signs_add_a_column(self, tmp_path):
        ledger = read(
            csv_file(tmp_path, [["Vendor", "Amount"], ["A", "£1,200.50"], ["B", "1.300,25 €"]])
        )

        assert totals(ledger, "Amount") == {"GBP": Decimal("1200.50"), "EUR": Decimal("1300.25")}

    def test_signs_shown_by_number_formats_count_too(self, tmp_path):
        def dress(sheet):
            sheet["B2"].number_format = '"£"#,##0.00'
            sheet["B3"].number_format = "#,##0.00\\ [$€-407]"

        ledger = read(workbook(tmp_path, [["Vendor", "Amount"], ["A", 1], ["B", 2]], dress))

        assert totals(ledger, "Amount") == {"GBP": 1, "EUR": 2}

    def test_each_file_may_have_its_own(self, tmp_path):
        paths = [
            text_file(tmp_path, f"Vendor,Amount\nA,{sign}5\n", f"{n}.csv")
            for n, sign in enumerate("£€")
        ]

        assert totals(read(paths), "Amount") == {"GBP": 5, "EUR": 5}

    @pytest.mark.parametrize(
        "header",
        [
            "Currency,Foreign,Amount GBP",
            "Original currency,Original amount,Amount",
            "Currency,Foreign,Base amount",
        ],
    )
    def test_a_converted_amount_has_one_currency(self, header, tmp_path):
        path = text_file(tmp_path, f"{header}\nEUR,10,8.5\nUSD,10,7.9\n")

        assert read(path, target=header.split(",")[2]).currency is None
        assert read(path, target=header.split(",")[1]).currency == header.split(",")[0]

    def test_one_currency_is_not_several(self, tmp_path):
        assert read(text_file(tmp_path, "Currency,Amount\nEUR,€1\nEUR,2\n")).currency is None

    def test_a_model_gets_its_currency_column_in_a_month_of_one_currency(self, tmp_path):
        path = text_file(tmp_path, "Vendor,Amount\nA,€1\n")

        assert values(read(path, like={"Amount": "number", "Currency": "code"}), "Currency") == [
            "EUR"
        ]

    def test_a_partition_of_one_currency_keeps_its_totals_under_that_name(self, tmp_path):
        path = text_file(tmp_path, "Ccy,Amount\n€,1\neur,2\n")

        assert totals(read(path, like={"Ccy": "code"}, currency="Ccy"), "Amount") == {"EUR": 3}
