"""Bank statements and ERP lists, known by their values in any language."""

import random
from contextlib import suppress
from decimal import Decimal

import pandas as pd
import pytest
from ledger_files import csv_file, read, reasons, rows_accounted_for, text_file, values, workbook

from auditkit.errors import InputError
from auditkit.read import read_chunks
from auditkit.read.formats import delimited
from auditkit.records.ledger import concat, currencies_differ, population
from auditkit.settings import Settings

MOVES = [-12.40, 250.00, -33.15, -8.99, 41.30, -120.05]  # come to 116.71
DAYS = [f"2025-03-{day}" for day in range(14, 20)]
OPENING = 1000.37


def balances():
    return [round(OPENING + sum(MOVES[: n + 1]), 2) for n in range(len(MOVES))]


def with_marks(heading, debit, credit):
    rows = (
        [day, abs(move), debit if move < 0 else credit, balance]
        for day, move, balance in zip(DAYS, MOVES, balances(), strict=True)
    )
    return [["Date", "Amount", heading, "Balance"], *rows]


def in_two_columns():
    return [
        [day, "Shop", move if move > 0 else "", -move if move < 0 else "", balance]
        for day, move, balance in zip(DAYS, MOVES, balances(), strict=True)
    ]


def net(ledger):
    return round(ledger.table[ledger.net].sum(), 2)


class TestSides:
    @pytest.mark.parametrize(
        ("debit", "credit"),
        [("D", "K"), ("Sent", "Received"), ("DBIT", "CRDT"), ("Af", "Bij"), ("Débit", "Crédit"),
         ("支出", "收入"),
         ("Дебет", "Кредит"), ("-", "+"), ("", "CR"), ("ACH_DEBIT", "ACH_CREDIT")],
    )  # fmt: skip
    @pytest.mark.parametrize("heading", ["Kind", ""])
    def test_a_side_is_known_by_its_marks(self, heading, debit, credit, tmp_path):
        rows = [row[:3] for row in with_marks(heading, debit, credit)]

        assert net(read(csv_file(tmp_path, rows))) == -116.71

    @pytest.mark.parametrize("order", [1, -1])
    def test_unknown_marks_are_known_by_the_balance_they_move(self, order, tmp_path):
        header, *rows = with_marks("Aina", "Toa", "Weka")
        path = csv_file(tmp_path, [header, *rows[::order]])

        assert net(read(path)) == -116.71
        assert net(read(path, like={"Amount signed by Aina": "number"})) == -116.71

    @pytest.mark.parametrize("heading", ["Card type", "Payment method", "Grade"])
    def test_a_kind_of_card_is_no_side(self, heading, tmp_path):
        rows = [row[:3] for row in with_marks(heading, "Debit", "Credit")]

        assert read(csv_file(tmp_path, rows)).net is None

    def test_an_amount_with_its_own_signs_is_not_signed_again(self, tmp_path):
        rows = [[move, "debit" if move < 0 else "credit"] for move in MOVES]

        assert read(csv_file(tmp_path, [["Amount", "Type"], *rows])).net is None

    def test_a_row_with_neither_mark_is_unreadable(self, tmp_path):
        rows = [[n + 0.5, "DC"[n % 2]] for n in range(40)] + [[7.25, "X"]]
        ledger = read(csv_file(tmp_path, [["Amount", "Type"], *rows]))

        assert "Row 42 is marked as neither" in ledger.unreadable[ledger.net][40]

    @pytest.mark.parametrize(
        "header",
        [["Tarehe", "Maelezo", "Ingizo", "Toleo", "Salio"], None,
         ["日付", "内容", "お預入れ", "お引出し", "残高"],
         ["Дата", "Текст", "Приход", "Расход", "Остаток"]],
    )  # fmt: skip
    def test_money_in_and_out_are_paired_under_any_headings(self, header, tmp_path):
        rows = [header] * bool(header) + in_two_columns()

        assert net(read(csv_file(tmp_path, rows))) == -116.71

    @pytest.mark.parametrize("sides", [("Ma", "Wn"), ("CR", "DB"), ("贷", "借"), ("H", "S")])
    def test_marks_as_headings_pair_their_columns(self, sides, tmp_path):
        rows = [["Date", "Shop", *sides], *(row[:4] for row in in_two_columns())]

        assert net(read(csv_file(tmp_path, rows))) == -116.71

    def test_a_balance_gives_a_side_to_any_number_of_marks(self, tmp_path):
        rows = with_marks("Type", "Debit", "Credit")
        rows[3][2] = rows[4][2] = "Transfer"

        assert net(read(csv_file(tmp_path, rows))) == -116.71

    def test_sides_among_other_marks_are_pointed_out_and_can_be_asked_for(self, tmp_path):
        rows = [row[:3] for row in with_marks("Type", "Debit", "Credit")]
        rows[3][2] = "Transfer"  # of 33.15
        path = csv_file(tmp_path, rows)

        assert 'pass --target "Amount,Type"' in read(path).warnings[0]
        asked = read(path, target="Amount,Type")
        assert (net(asked), list(asked.unreadable[asked.net])) == (-149.86, [2])

    def test_an_amount_that_lost_its_signs_is_pointed_out(self, tmp_path):
        path = csv_file(tmp_path, with_marks("Text", "Shop", "Shop"))

        assert "rises by some of its amounts and falls by others" in read(path).warnings[0]

    def test_a_pair_that_nothing_confirms_is_pointed_out(self, tmp_path):
        path = csv_file(tmp_path, [row[:4] for row in in_two_columns()])

        assert 'pass --target "Column C,Column D"' in read(path).warnings[0]

    @pytest.mark.parametrize(
        ("other", "amount"),
        [("Fee", "Amount"), ("Salio", "Kiasi"), ("Original amount", "Amount"), ("WRBTR", "DMBTR")],
    )
    def test_a_side_signs_the_amount_and_not_a_column_before_it(self, other, amount, tmp_path):
        rows = [[row[3], row[1], row[2]] for row in with_marks("", "D", "C")[1:]]

        assert net(read(csv_file(tmp_path, [[other, amount, "Kind"], *rows]))) == -116.71

    def test_debit_and_credit_cards_are_no_sides(self, tmp_path):
        rows = [row[:3] for row in with_marks("Type", "Debit card", "Credit card")]
        ledger = read(csv_file(tmp_path, rows))

        assert (ledger.net, ledger.warnings) == (None, ())

    def test_a_rare_extra_is_no_other_side(self, tmp_path):
        rows = [["Fare", "Tolls"], *([n + 0.5, 5.75 * (n == 7)] for n in range(30))]

        assert not read(csv_file(tmp_path, rows)).warnings

    def test_a_flag_and_its_opposite_are_not_netted(self):
        assert read(pd.DataFrame({"a": [0, 1] * 5, "b": [1, 0] * 5, "y": 2.5})).net is None

    def test_takings_by_cash_or_card_are_not_netted(self, tmp_path):
        rows = [["Date", "Shop", "Cash", "Card"], *(row[:4] for row in in_two_columns())]

        assert read(csv_file(tmp_path, rows)).net is None


class TestBalanceLines:
    def statement(self, tmp_path, first, last, closing=OPENING + 116.71, between=()):
        rows = [[day, f"Shop {day[-2:]}", move] for day, move in zip(DAYS, MOVES, strict=True)]
        rows = [[DAYS[0], first, OPENING], *rows, *between, [DAYS[-1], last, round(closing, 2)]]
        return read(csv_file(tmp_path, [["Date", "Text", "Amount"], *rows]))

    @pytest.mark.parametrize(
        "labels",
        [("Opening balance", "Closing balance"), ("SALDO ANTERIOR", "S A L D O"),
         ("Входящий остаток", "Исходящий остаток"), ("Salio la mwanzo", "Salio la mwisho")],
    )  # fmt: skip
    @pytest.mark.parametrize("turnover", [[], [-174.59, 291.30]])
    def test_they_are_set_aside_and_tied_out(self, labels, turnover, tmp_path):
        between = [[DAYS[-1], "Mauzo", amount] for amount in turnover]
        ledger = self.statement(tmp_path, *labels, between=between)

        assert values(ledger, "Amount") == MOVES
        assert "agree with the 6 records" in ledger.sum_checks[0]
        assert rows_accounted_for(ledger) == list(range(1, 10 + len(turnover)))

    def test_a_missing_record_shows(self, tmp_path):
        ledger = self.statement(tmp_path, "Opening balance", "Closing balance", OPENING + 16.71)

        assert values(ledger, "Amount") == MOVES
        assert "difference of 100.00" in ledger.warnings[0]

    def test_an_opening_line_with_no_closing_one(self, tmp_path):
        ledger = self.statement(tmp_path, "Opening balance", "Shop", closing=5)

        assert values(ledger, "Amount") == [*MOVES, 5]

    @pytest.mark.parametrize("missing", [0, 100])
    @pytest.mark.parametrize("order", [1, -1])
    def test_they_are_tied_out_across_chunks(self, order, missing, tmp_path, monkeypatch):
        rows = [[DAYS[1], "Shop", move] for move in MOVES * 10]
        closing = round(OPENING + 1167.1 + missing, 2)
        rows = [[DAYS[0], "Opening balance", OPENING], *rows, [DAYS[2], "Closing balance", closing]]
        path = csv_file(tmp_path, [["Date", "Text", "Amount"], *rows[::order]])
        monkeypatch.setattr(delimited, "BLOCK", 256)
        chunks = list(read_chunks(path, Settings(), rows=10))
        ledger, whole = concat(chunks), read(path)

        assert len(chunks) > 3
        assert values(ledger, "Amount") == (MOVES * 10)[::order]
        assert (ledger.sum_checks, ledger.warnings) == (whole.sum_checks, whole.warnings)
        assert "the 60 records" in (ledger.warnings if missing else ledger.sum_checks)[0]

    def test_a_balance_for_each_day(self, tmp_path):
        rows = [["Data", "Histórico", "Valor"], [DAYS[0], "Saldo anterior", OPENING]]
        for day, move, balance in zip(DAYS, MOVES, balances(), strict=True):
            rows += [[day, "Pix", move], [day, "Saldo do dia", balance]]

        assert values(read(csv_file(tmp_path, rows)), "Valor") == MOVES

    def test_a_journal_keeps_its_opening_entry(self, tmp_path):
        rows = [["Date", "Memo", "Account", "Amount"]]
        for memo, amount in (("Opening balance", 500.25), ("Rent", 80.1), ("Closing balance", 9.5)):
            rows += [[DAYS[0], memo, "Bank", amount], [DAYS[0], memo, "Other", -amount]]

        assert len(read(csv_file(tmp_path, rows)).table) == 6

    def test_an_undated_record_is_no_total_for_equalling_those_above(self, tmp_path):
        rows = [[DAYS[0], "A", "Pens", "North", amount] for amount in (5.5, -5.5, 5.5)]
        rows += [["", "B", "Pens", "North", 5.5], [DAYS[1], "C", "Ink", "North", 2]]

        assert not read(
            csv_file(tmp_path, [["Date", "To", "For", "At", "Amount"], *rows])
        ).set_aside


@pytest.mark.parametrize(
    ("written", "amount", "currency"),
    [("116,51 S", 116.51, None), ("116,51 H", -116.51, None), ("20.16 D", 20.16, None),
     ("20.16C", -20.16, None), ("RM20.16", 20.16, "MYR"), ("2,016円", 2016, "JPY"),
     ("△2,016", -2016, None), ("1 200,50 руб.", 1200.5, "RUB"), ("Rp 1.200.500", 1200500, "IDR"),
     ("S/ 20.16", 20.16, "PEN"), ("1 200 Ft", 1200, "HUF"), ("-R1,200.50", -1200.5, "ZAR"),
     ("12,50 Euro", 12.5, "EUR"), ("$4.10", 4.1, "$")],
)  # fmt: skip
def test_amounts_as_other_countries_write_them(written, amount, currency, tmp_path):
    ledger = read(csv_file(tmp_path, [["Item", "Amount"], ["Pens", written], ["Ink", written]]))

    assert (values(ledger, "Amount"), ledger.sole_currency) == ([amount] * 2, currency)


@pytest.mark.parametrize("codes", [["RM101", "RM102"], ["12C", "14D"], ["R100", "R200"]])
def test_rooms_and_seats_stay_codes(codes, tmp_path):
    ledger = read(csv_file(tmp_path, [["Place", "Amount"], *([code, 1.5] for code in codes)]))

    assert ledger.kinds["Place"] == "code"


@pytest.mark.parametrize(("heading", "cell"), [("Amount", "12 bucks"), ("Kiasi", "12.50 /=")])
def test_an_unreadable_amount_column_stays_an_amount(heading, cell, tmp_path):
    ledger = read(csv_file(tmp_path, [["Quantity", heading], [1, cell], [2, cell]]))

    assert (ledger.kinds[heading], len(ledger.unreadable[heading])) == ("number", 2)


class TestDates:
    @pytest.mark.parametrize(
        "written",
        ["23 maj 2024", "23 maja 2024", "23 мая 2024 г.", "23. května 2024", "23 Mayıs 2024",
         "2024. 05. 23.", "2024년 5월 23일", "20240523", "23. toukokuuta 2024"],
    )  # fmt: skip
    def test_a_date_is_known_by_its_form(self, written, tmp_path):
        ledger = read(csv_file(tmp_path, [["Siku", "Amount"], [written, 1.5], [written, 2.5]]))

        assert values(ledger, "Siku") == [pd.Timestamp("2024-05-23")] * 2

    def test_invoice_numbers_that_look_like_dates_stay_codes(self, tmp_path):
        rows = [["Invoice", "Amount"], *([20240101 + n, 1.5] for n in range(9))]

        assert read(csv_file(tmp_path, rows)).kinds["Invoice"] == "code"

    @pytest.mark.parametrize("written", ["240113", "13 Foo 2024", "13.01.", "13 Jan"])
    def test_a_column_of_unreadable_dates_is_reported(self, written, tmp_path):
        ledger = read(csv_file(tmp_path, [["Date", "Amount"], [written, 1.5], [written, 2.5]]))

        assert ledger.kinds["Date"] == "code"
        assert "cannot be read as dates" in ledger.warnings[0]

    def test_far_dates_are_read_and_unreadable_ones_counted(self, tmp_path):
        days = [
            "9999-12-31",
            "0001-01-01",
            "31.12.3025",
            "99991231",
            "00000000",
            "soon",
            "30.02.2024",
        ]
        ledger = read(csv_file(tmp_path, [["Date", "Amount"], *([day, 1.5] for day in days)]))

        assert ledger.table["Date"].dropna().dt.year.tolist() == [9999, 1, 3025, 9999]
        assert "2 cells that cannot be read as a date, in rows 7 and 8" in ledger.warnings[0]


class TestCurrencies:
    ROWS = (
        ["Text", "Amount in doc. curr.", "Document currency", "Local amount", "Local currency"],
        ["A", 10, "USD", 9.5, "EUR"],
        ["B", 1500, "JPY", 10.25, "EUR"],
        ["C", 4, "EUR", 4, "€"],
    )

    def totals(self, ledger):
        return {column.name: column.totals for column in population(ledger).columns}

    def test_the_booked_amount_comes_first_and_each_total_has_its_own_currency(self, tmp_path):
        ledger = read(csv_file(tmp_path, self.ROWS))

        assert (ledger.currency, ledger.sole_currency) == (None, "EUR")
        assert ledger.foreign == {"Amount in doc. curr.": "Document currency"}
        assert self.totals(ledger)["Local amount"] == {"": Decimal("23.75")}
        assert self.totals(ledger)["Amount in doc. curr."] == {"EUR": 4, "JPY": 1500, "USD": 10}

    @pytest.mark.parametrize(
        ("text", "foreign"),
        [
            ("Kiasi,Sarafu,Jumla,Fedha\n2.5,EUR,2,GBP\n7.5,USD,5.5,GBP", {"Kiasi": "Sarafu"}),
            ("Amount,Original amount\n2,2.50 EUR\n5.5,7.50 USD", {"Original amount": "Currency"}),
            ("Currency,Entered,Accounted amount\nEUR,2.5,2\nUSD,7.5,5.5", {"Entered": "Currency"}),
        ],
    )
    def test_other_ways_to_give_both_amounts(self, text, foreign, tmp_path):
        ledger = read(text_file(tmp_path, text))

        assert (ledger.currency, ledger.foreign) == (None, foreign)
        assert self.totals(ledger)[next(iter(foreign))] == {"EUR": 2.5, "USD": 7.5}

    def test_the_original_can_be_asked_for(self, tmp_path):
        ledger = read(csv_file(tmp_path, self.ROWS), target="Amount in doc. curr.")

        assert (ledger.currency, ledger.sole_currency) == ("Document currency", None)
        assert self.totals(ledger)["Local amount"] == {"": Decimal("23.75")}

    @pytest.mark.parametrize(
        ("heading", "currency"), [("Net (€)", "EUR"), ("amount_usd", "USD"), ("Net", None)]
    )
    def test_a_heading_states_the_currency(self, heading, currency, tmp_path):
        ledger = read(csv_file(tmp_path, [["Item", heading], ["A", "1,50"]], separator=";"))

        assert (ledger.sole_currency, ledger.decimal) == (currency, ",")

    def test_a_number_format_states_the_currency(self, tmp_path):
        def pounds(sheet):
            sheet["B2"].number_format = "[$£-809]#,##0.00"

        ledger = read(workbook(tmp_path, [["Item", "Amount"], ["A", 1.5]], pounds))

        assert (ledger.sole_currency, ledger.decimal) == ("GBP", None)

    def test_a_bare_dollar_sign_may_be_any_dollar(self):
        assert not currencies_differ("$", "CAD")
        assert currencies_differ("$", "EUR")
        assert currencies_differ("USD", "CAD")


class TestLayouts:
    @pytest.mark.parametrize("first", [20, 150])
    def test_a_second_export_with_one_more_column_is_read_by_name(self, first, tmp_path):
        rows = [["Date", "Item", "Net", "VAT"], *[[DAYS[0], "A", 10, 2]] * first]
        rows += [["Date", "Item", "Qty", "Net", "VAT"], *[[DAYS[1], "B", 3, 20, 4]] * 30]
        ledger = read(csv_file(tmp_path, rows))

        assert values(ledger, "Net") == [10] * first + [20] * 30
        assert values(ledger, "VAT") == [2] * first + [4] * 30
        assert (
            [one for one in ledger.warnings if "adds 'Qty'" in one] == list(ledger.warnings) != []
        )

    def test_a_second_export_with_other_column_order_is_read_by_name(self, tmp_path, monkeypatch):
        rows = [["Item", "Net", "VAT"], *[["A", 10, 2]] * 30, ["vat", "Item", "Net"]]
        rows += [*[[4, "B", 20]] * 30, ["Item", "Net", "VAT"], ["C", 30, 6]]
        path = csv_file(tmp_path, rows)
        whole = read(path)
        monkeypatch.setattr(delimited, "BLOCK", 64)
        chunked = concat(read_chunks(path, Settings(), rows=10))

        for ledger in (whole, chunked):
            assert values(ledger, "Net") == [10] * 30 + [20] * 30 + [30]
            assert list(reasons(ledger)) == [32, 63]

    def test_a_journal_that_dates_only_an_entrys_first_line(self, tmp_path):
        rows = [["Date", "No", "Account", "Debit", "Credit"]]
        for number, day in enumerate(DAYS[:3], 1):
            rows += [[day, number, "Bank", "", 30.5], ["", "", "Rent", 20.5, ""]]
            rows += [["", "", "Heat", 10, ""]]
        ledger = read(csv_file(tmp_path, rows))

        assert values(ledger, "No") == list("111222333")
        assert ledger.table["Date"].dt.day.tolist() == [14] * 3 + [15] * 3 + [16] * 3

    def test_a_list_in_blocks_gains_their_fields_and_loses_its_starred_totals(self, tmp_path):
        text = ""
        for number, name in ((41, "Ash Ltd"), (42, "Oak plc")):
            text += f"Customer    {number}\nCompany     10\nName        {name}\n\n"
            text += "|St|Document|Date      |Amount|Curr|\n"
            text += "".join(f"|  |{number}0{n}|2{n}.01.2025|{n},50|EUR|\n" for n in (1, 2, 3))
            text += f"|* |    |   |7,50|EUR|\n|** Account {number}  |7,50|EUR|\n\n"
        ledger = read(text_file(tmp_path, text, "list.txt"))

        assert values(ledger, "Name") == ["Ash Ltd"] * 3 + ["Oak plc"] * 3
        assert values(ledger, "Customer") == ["41"] * 3 + ["42"] * 3
        assert (ledger.table["Amount"].sum(), ledger.warnings) == (15, ())

    def test_a_datev_batch_takes_its_year_from_the_fiscal_year(self, tmp_path):
        first = ["EXTF", 700, 21, "Buchungsstapel", 9, 1, *[""] * 4, 1, 2, 20240701, 4]
        header = ["Umsatz", "Soll/Haben-Kennzeichen", "WKZ", "Kurs", "Basis", "WKZ Basis", "Konto"]
        header += ["Gegenkonto", "BU", "Belegdatum", *(f"Feld {n}" for n in range(20))]
        rows = [[sum_, side, *[""] * 4, 1200, 4900, "", day]
                for sum_, side, day in (("10,50", "S", "3112"), ("4,00", "H", "201"))]  # fmt: skip
        ledger = read(csv_file(tmp_path, [first, header, *rows], separator=";"))

        assert values(ledger, "Belegdatum") == list(pd.to_datetime(["2024-12-31", "2025-01-02"]))
        assert net(ledger) == 6.5

    @pytest.mark.parametrize("column", [0, 1, 2])
    def test_a_closing_inch_mark_is_refused_by_its_row(self, column, tmp_path):
        rows = [['"a"', '"b"', '"1.5"'] for _ in range(6)]
        rows[2][column] = '"Pipe 2""'
        text = "\n".join(['"Item","Memo","Amount"', *map(",".join, rows)])

        with pytest.raises(InputError, match=r"Row 4 .* quote mark"):
            read(text_file(tmp_path, text))

    def test_inch_marks_that_are_written_twice_are_text(self, tmp_path):
        memos = ['Pipe 2"', 'Pipe 2", 3"', 'Pipe 2"\nPipe 3"']
        path = csv_file(tmp_path, [["Memo", "Amount"], *([memo, 1.5] for memo in memos)])

        assert values(read(path), "Memo") == memos

    def test_a_sheet_of_records_under_other_headings_is_named(self, tmp_path):
        rows = [[day, "Shop", move] for day, move in zip(DAYS, MOVES, strict=True)]
        sheets = {"Cover": [["Year", 2025]], "May": [["Date", "Vendor", "Amount"], *rows]}
        sheets["June"] = [["Day", "Payee", "Value"], *rows[:2]]

        (warning,) = read(workbook(tmp_path, sheets)).warnings

        assert warning.startswith("Sheet 'June' of ledger.xlsx was not read. It has 2 rows")


@pytest.mark.parametrize("seed", range(40))
def test_any_jumble_is_refused_or_has_every_row_accounted_for(seed, tmp_path):
    rng = random.Random(seed)
    pools = {
        "Date": [*DAYS, "", "9999-12-31", "20240131", "soon"],
        "Text": ["Opening balance", "Closing balance", "Total", "Turnover", "Shop", "Ink", "*"],
        "Amount": [*MOVES, 0, "", "5.00 H", "€3.10", "#N/A"],
        "Original amount": ["1.50 USD", "$2.00", "", 7.25],
        "Debit": [1.5, "", "", 0],
        "Credit": [1.5, "", "", 0],
        "D/C": ["D", "C", "", "X"],
        "Currency": ["EUR", "USD", ""],
        "Balance": [*balances(), ""],
    }
    header = rng.sample(sorted(pools), rng.randint(1, 6))
    drawn = [rng.sample(pools[name], rng.randint(1, 3)) for name in header]
    rows = [header, *([rng.choice(pool) for pool in drawn] for _ in range(rng.randint(1, 12)))]
    for extra in rng.sample([[], ["Vendor   A"], header, header[::-1]], rng.randint(0, 3)):
        rows.insert(rng.randrange(len(rows)), extra)

    with suppress(InputError):
        ledger = read(csv_file(tmp_path, rows))
        population(ledger)

        assert [row for row in rows_accounted_for(ledger) if row] == list(range(1, len(rows) + 1))


class TestUnknownMarks:
    def ledger(self, tmp_path, heading, marks, amounts, **options):
        rows = [[DAYS[0], amount, marks[n % 2]] for n, amount in enumerate(amounts)]
        return read(csv_file(tmp_path, [["Date", "Amount", heading], *rows]), **options)

    @pytest.mark.parametrize("entries", [3, 1500])
    def test_marks_whose_amounts_balance_are_sides(self, entries, tmp_path):
        amounts = [entry + 0.5 for entry in range(entries) for _ in "PK"]
        ledger = self.ledger(tmp_path, "Jelleg", "PK", amounts)

        assert values(ledger, ledger.net)[:4] == [0.5, -0.5, 1.5, -1.5]
        assert "P is taken for the debit" in ledger.choices[-1].why

    @pytest.mark.parametrize(
        ("heading", "marks"),
        [("Jelleg", "TJ"), ("Dr/Cr", ["Masuk", "Keluar"]), ("Type", ["Weka", "Toa"]),
         ("Aina", ["Weka", "Toa"]), ("", ["Gider", "Gelir"]), ("区分", ["払出", "受入"]),
         ("Transaction type", ["Money out", "Money in"]), ("Kind", ["Debit", "Storno"]),
         ("Type", ["Bill", "Credit note"]), ("Type", ["支出", "返金"]),
         ("प्रकार", ["नामे", "जमा"]), ("Type", ["Purchase", "Refund"]),
         ("Type", ["Sale", "Return"]), ("Type", ["Payment", "Refund"])],
    )  # fmt: skip
    def test_marks_with_no_evidence_are_named_and_can_be_asked_for(self, heading, marks, tmp_path):
        pair = f"Amount,{heading or 'Column C'}"
        ledger = self.ledger(tmp_path, heading, marks, [1.5, 2, 7, 4])
        asked = self.ledger(tmp_path, heading, marks, [1.5, 2, 7, 4], target=pair)

        assert f'--target "{pair}"' in ledger.warnings[0]
        assert values(asked, asked.net) == [1.5, -2, 7, -4]

    def test_a_credit_among_other_words_is_named_and_can_be_asked_for(self, tmp_path):
        rows = [["Type", "Qty", "Amount"], ["Bill", 1, 10], ["Fee", 2, 3], ["Credit memo", 1, 4]]
        path = csv_file(tmp_path, rows)

        assert '--target "Amount,Type"' in read(path).warnings[0]
        assert net(read(path, target="Amount,Type")) == 9

    @pytest.mark.parametrize("other", ["Fee", "Payment", ""])
    @pytest.mark.parametrize("pair", [("Invoice", "Credit note"), ("Payment", "Refund")])
    def test_kinds_of_document_sign_only_when_asked_and_drop_no_row(self, pair, other, tmp_path):
        kinds = [pair[0]] * 28 + [pair[1], other]
        rows = [["Firm", kind, 10 + n] for n, kind in enumerate(kinds)]
        path = csv_file(tmp_path, [["Supplier", "Type", "Amount"], *rows])
        ledger, asked = read(path), read(path, target="Amount,Type")

        assert ledger.net is None and '--target "Amount,Type"' in ledger.warnings[0]
        assert values(asked, asked.net) == [*range(10, 38), -38, 39]

    @pytest.mark.parametrize("amounts", [[9, -2, 7, -4], [9, -2, 7, 4], [-9, 2, -7, 4]])
    def test_credit_notes_that_have_signs_are_never_turned(self, amounts, tmp_path):
        marks = ["Invoice", "Credit note"]

        assert self.ledger(tmp_path, "Type", marks, amounts).net is None
        with pytest.raises(InputError, match="signs already"):
            self.ledger(tmp_path, "Type", marks, amounts, target="Amount,Type")

    def test_a_month_with_no_credit_notes_is_all_debits(self, tmp_path):
        ledger = self.ledger(tmp_path, "Type", ["Invoice"] * 2, [1.5, 2], target="Amount,Type")

        assert values(ledger, ledger.net) == [1.5, 2]

    @pytest.mark.parametrize("beside", ["Supplier", "Employee", "Invoice no", "Quantity"])
    @pytest.mark.parametrize("heading", ["Type", "Depot"])
    def test_unknown_words_in_a_list_of_trade_draw_nothing(self, heading, beside, tmp_path):
        rows = [[n + 1, ["Diesel", "Petrol"][n % 2], 10.5 + n] for n in range(8)]
        ledger = read(csv_file(tmp_path, [[beside, heading, "Amount"], *rows]))

        assert (ledger.net, ledger.warnings) == (None, ())

    def test_a_few_prices_that_balance_by_chance_are_not_signed(self, tmp_path):
        prices = [10, 20, 30, 10, 20, 30] * 5

        assert self.ledger(tmp_path, "Type", ["Adult", "Child"], prices).net is None

    def test_whole_words_whose_amounts_balance_are_sides(self, tmp_path):
        ledger = self.ledger(tmp_path, "Aina", ["Weka", "Toa"], [1.5, 1.5, 7, 7, 4, 4])

        assert values(ledger, ledger.net) == [1.5, -1.5, 7, -7, 4, -4]

    @pytest.mark.parametrize(("heading", "marks"), [("T/J", "TJ"), ("Loại", ["Nợ", "Có"])])
    def test_known_pairs_are_signed(self, heading, marks, tmp_path):
        ledger = self.ledger(tmp_path, heading, marks, [1.5, 2, 7, 4])

        assert values(ledger, ledger.net) == [1.5, -2, 7, -4]

    @pytest.mark.parametrize(
        ("heading", "marks"),
        [("Urgent", "YN"), ("Team", "AB"), ("Sex", "MF"), ("Country", ["UK", "FR"]),
         ("Supplier type", ["Public", "Private"]), ("Type", ["Goods", "Services"]),
         ("Urgent", ["Yes", "No"]), ("Payment type", ["Cash", "Credit"]),
         ("Purpose", ["Rail travel", "Hotel"]), ("Type", ["Cash", "Card"]),
         ("Type", ["Cash", "Credit"]), ("Ticket type", ["Single", "Return"]),
         ("Type", ["Capex", "Opex"]), ("Office", ["Leeds", "York"]), ("Area", ["North", "South"]),
         ("Type", ["Approved", "Pending"])],
    )  # fmt: skip
    def test_other_pairs_of_marks_draw_nothing(self, heading, marks, tmp_path):
        ledger = self.ledger(tmp_path, heading, marks, [1.5, 2, 7, 4])

        assert (ledger.net, ledger.warnings) == (None, ())


def test_accents_tell_a_debit_from_a_number(tmp_path):
    rows = [["No", "TK Nợ", "TK Có", "Nợ", "Có"], [1, 642, 111, 5000, ""], [2, 111, 511, "", 7000]]
    ledger = read(csv_file(tmp_path, rows))

    assert list(ledger.kinds.values())[:3] == ["code"] * 3
    assert values(ledger, "Nợ less Có") == [5000, -7000]


@pytest.mark.parametrize(
    ("heading", "cells", "amounts"),
    [
        ("Betrag", ["S 12,50", "H 13,10"], [12.5, -13.1]),
        ("Betrag", ["12,50 s", "13,10 h"], [12.5, -13.1]),
        ("Betrag", ["12,50 Soll", "13,10 Haben"], [12.5, -13.1]),
        ("Betrag", ["12,50", "13 H"], [12.5, -13]),
        ("Stunden", ["7,50 H", "8 H"], [7.5, 8]),
    ],
)
def test_a_side_is_read_however_it_is_written_but_hours_are_no_credits(
    heading, cells, amounts, tmp_path
):
    rows = [["Text", heading], *(["Miete", cell] for cell in cells)]

    assert values(read(csv_file(tmp_path, rows, separator=";")), heading) == amounts
