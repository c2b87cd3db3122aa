"""Headers, totals, headings and notes."""

import pytest
from ledger_files import HEADER, RECORDS, csv_file, read, reasons, text_file, values, workbook

from auditkit.errors import InputError

TOTAL = "a total or subtotal"


def read_lines(folder, *lines, **options):
    return read(text_file(folder, "\n".join(lines) + "\n"), **options)


def test_every_row_around_the_records_has_its_reason(tmp_path):
    rows = [["Purchases"], [], HEADER, ["", "", "", "£"], *RECORDS[:2], ["Purchases"], HEADER]
    rows += [RECORDS[2], ["", "", "", "------"], ["Total", "", "", 2069.75], ["Unaudited."]]

    ledger = read(workbook(tmp_path, rows))

    assert ledger.places["row"].tolist() == [5, 6, 9]
    assert reasons(ledger) == {
        1: "a title or note above the header",
        2: "a blank row",
        4: "units under the header",
        7: "a page heading or footer",
        8: "a repeat of the header",
        10: "a ruled line",
        11: TOTAL,
        12: "a note",
    }
    assert "row 11" in ledger.sum_checks[0]


@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        ("Date,Vendor,Amount,", ",,Net,VAT", ["Date", "Vendor", "Net", "VAT"]),
        ("Details,,Values,", "Date,Vendor,Net,VAT", ["Date", "Vendor", "Net", "VAT"]),
        (
            ",,Budget,Actual",
            "Date,Vendor,Cost,Cost",
            ["Date", "Vendor", "Budget Cost", "Actual Cost"],
        ),
        (
            "Invoice,Vendor,Net,Tax",
            "Date,Name,Amount,Amount",
            ["Invoice Date", "Vendor Name", "Net Amount", "Tax Amount"],
        ),
        ("Report,,,", "Date,,Amount,Amount", ["Date", "Column B", "Amount", "Amount (2)"]),
        ("Report,,,", "Date,Vendor,2023,2024", ["Date", "Vendor", "2023", "2024"]),
    ],
)
def test_column_names_from_two_rows(upper, lower, names, tmp_path):
    ledger = read_lines(
        tmp_path, upper, lower, "2024-01-05,Acme,10.5,2.1", "2024-01-06,Bolt,20.5,4.1"
    )

    assert list(ledger.table) == names
    assert (ledger.sources[0].header_row, len(ledger.table)) == (2, 2)


def test_a_merged_header_can_be_named_with_its_group(tmp_path):
    rows = [["Vendor", "Amount", ""], ["", "Net", "VAT"], ["Acme", 10, 2], ["Bolt", 20, 4]]
    path = workbook(
        tmp_path, rows, lambda sheet: [sheet.merge_cells(cells) for cells in ("A1:A2", "B1:C1")]
    )

    assert list(read(path).table) == ["Vendor", "Net", "VAT"]
    assert list(read(path, target="Amount Net").table) == ["Vendor", "Amount Net", "VAT"]


def test_a_summary_above_the_table_is_not_the_header(tmp_path):
    summary = [["Account", "Opening", "Closing"], ["Current", 10, 2079.75], []]

    assert read(csv_file(tmp_path, [*summary, HEADER, *RECORDS])).sources[0].header_row == 4


def test_a_file_with_no_header_loses_no_record(tmp_path):
    ledger = read(csv_file(tmp_path, RECORDS))

    assert values(ledger, "Column D") == [100.25, 2000, -30.5]


def test_the_header_row_can_be_named(tmp_path):
    path = csv_file(tmp_path, [["a", "b", "c", "d"], [], HEADER, *RECORDS])

    assert list(read(path, header_row=3).table) == HEADER
    with pytest.raises(InputError, match="Row 2 is empty"):
        read(path, header_row=2)


def test_a_total_that_does_not_agree_is_set_aside_and_reported(tmp_path):
    ledger = read(csv_file(tmp_path, [HEADER, *RECORDS, ["", "Total", "", 2069.76]]))

    assert len(ledger.table) == 3
    assert "printed as 2,069.76 and adds up to 2,069.75, a difference of 0.01" in ledger.warnings[0]


@pytest.mark.parametrize(
    ("last", "is_record"),
    [
        ("2024-01-09,Total Security,30", True),  # equal to the sum, by chance
        ("2024-01-09,TOTAL,31", True),
        ("2024-01-09,Opening balance,31", True),
        (",Bolt,31", True),
        (",,5", True),
        ("2024-01-09,Bolt,", True),
        ("2024-01-09,Subtotal,30", False),
        ("2024-01-09,Acme Total,30", False),
        (",Acme Total,31", False),
        (",,30", False),
        (",,35", False),
        (",Balance c/f,30", False),
        ("Record count,,2", False),
    ],
)
def test_what_looks_like_a_total(last, is_record, tmp_path):
    ledger = read_lines(
        tmp_path, "Date,Vendor,Amount", "2024-01-05,Acme,10", "2024-01-06,Acme,20", last
    )

    assert len(ledger.table) == 2 + is_record


def test_an_undated_vendor_called_total_stays_a_record(tmp_path):
    dated = [f"2024-01-1{day},Acme,1{day}" for day in range(6)]

    ledger = read_lines(
        tmp_path, "Date,Vendor,Amount", *dated[:3], ",Total Security,99", *dated[3:]
    )

    assert len(ledger.table) == 7


def test_totals_in_a_table_of_two_columns_or_of_bare_figures(tmp_path):
    named = read_lines(
        tmp_path, "Vendor,Amount", "Acme,10", "Total Security,25", "Bolt,", "Total,35"
    )
    bare = read_lines(tmp_path, "x,y", "1,10", "2,20", "4,40", "7,70")

    assert values(named, "Amount") == [10, 25, None]
    assert values(bare, "y") == [10, 20, 40]


def test_totals_above_their_records_are_checked_too(tmp_path):
    ledger = read(csv_file(tmp_path, [HEADER, ["Total", "", "", 2069.75], *RECORDS]))

    assert (len(ledger.table), len(ledger.sum_checks), ledger.warnings) == (3, 1, ())


def test_a_journal_dated_only_on_its_first_lines_keeps_them_all(tmp_path):
    lines = [
        "2024-01-05,J1,Rent,100,",
        ",,Fees,100,",
        ",,Bank,,200",
        "",
        "2024-01-06,J2,Rent,5,",
        ",,Bank,,5",
    ]

    assert len(read_lines(tmp_path, "Date,Entry,Account,Debit,Credit", *lines).table) == 5


def test_a_balance_line_of_a_bank_statement_is_set_aside(tmp_path):
    lines = ["2024-01-01,Opening balance,,50", "2024-01-05,Acme,10,60", "2024-01-06,Bolt,5,65"]

    ledger = read_lines(tmp_path, "Date,Details,Amount,Balance", *lines)

    assert reasons(ledger) == {2: "a balance brought or carried forward"}


def test_a_summary_below_the_table_is_set_aside_with_a_warning(tmp_path):
    rows = [HEADER, *RECORDS, [], ["", "Budget", "", 900], ["", "Variance", "", 40]]

    ledger = read(csv_file(tmp_path, rows))

    assert len(ledger.table) == 3
    assert "rows 6 and 7" in ledger.warnings[0]


def test_subtotals_with_no_label_that_repeat_their_group(tmp_path):
    lines = ["Ann,Ops,100", "Bob,Ops,200", ",Ops,300", "Cy,HR,50", "Di,HR,60", ",HR,110"]

    assert reasons(read_lines(tmp_path, "Employee,Dept,Gross", *lines)) == {4: TOTAL, 7: TOTAL}


def test_headings_that_carry_their_group_total(tmp_path):
    lines = [
        "Travel,,30",
        "2024-01-05,A,10",
        "2024-01-06,B,20",
        "Rent,,12",
        "2024-01-07,C,5",
        "2024-01-08,C,7",
    ]

    ledger = read_lines(tmp_path, "Date,Vendor,Amount", *lines)

    assert values(ledger, "Group") == ["Travel", "Travel", "Rent", "Rent"]
    assert (len(ledger.sum_checks), ledger.warnings) == (2, ())


def test_a_bare_total_under_the_header(tmp_path):
    assert reasons(read(csv_file(tmp_path, [HEADER, ["", "", "", 2069.75], *RECORDS]))) == {
        2: TOTAL
    }


def test_payments_that_settle_the_invoices_above_them_are_records(tmp_path):
    month = [
        "2024-01-05,A,Paper,10",
        "2024-01-06,A,Ink,20",
        "2024-01-07,A,Ink,5",
        "2024-01-31,A,,35",
    ]

    assert len(read_lines(tmp_path, "Date,Vendor,Item,Amount", *month * 3).table) == 12


def test_a_total_may_cover_only_the_rows_since_a_gap(tmp_path):
    ledger = read(
        workbook(tmp_path, [HEADER, RECORDS[0], [], *RECORDS[1:], ["Total", "", "", 1969.5]])
    )

    assert "agrees with the sum of 2 records" in ledger.sum_checks[0]


def test_a_second_table_draws_a_warning(tmp_path):
    rows = [HEADER, *RECORDS, [], ["Posted", "Supplier", "Code", "Value"], RECORDS[0]]

    assert "Another table seems to start in row 6" in read(csv_file(tmp_path, rows)).warnings[0]


@pytest.mark.parametrize(
    "lines",
    [
        ["Amount", "1,5", "2,5"],
        ["sep=;", "Vendor;Amount", "A;1,5", "B;2,5"],
        ["May 1, 2024", "Acme, Inc", "Vendor;Item;Amount", "A;x;1,5", "B;y;2,5"],
        ["x;y;Amount", "0,1;0,2;1,5", "0,3;0,4;2,5"],
        ["Vendor,Tags,Amount", "A,a;b,1.5", "B,c;d,2.5"],
        ["Vendor, Note, Amount", 'A, "one, two", 1.5', 'B, "three", 2.5'],
    ],
)
def test_the_separator_is_told_from_marks_within_cells(lines, tmp_path):
    assert values(read_lines(tmp_path, *lines), "Amount") == [1.5, 2.5]


class TestGroupHeadings:
    def test_they_fill_a_column_kept_for_them(self, tmp_path):
        lines = [
            "Travel,,,",
            ",2024-01-05,Acme,10",
            "Rent,,,",
            ",2024-01-06,Bolt,20",
            ",2024-01-07,Bolt,5",
        ]

        ledger = read_lines(tmp_path, "Account,Date,Vendor,Amount", *lines)

        assert values(ledger, "Account") == ["Travel", "Rent", "Rent"]

    def test_they_give_the_column_its_name_even_from_above_each_header(self, tmp_path):
        rows = [["Fund: North"], HEADER, *RECORDS[:2], [], ["Fund: South"], HEADER, RECORDS[2]]

        assert values(read(csv_file(tmp_path, rows)), "Fund") == ["North", "North", "South"]

    def test_a_description_that_runs_on_is_not_one(self, tmp_path):
        ledger = read(csv_file(tmp_path, [HEADER, RECORDS[0], ["", "and sons"], *RECORDS[1:]]))

        assert list(ledger.table) == HEADER
        assert reasons(ledger) == {3: "a note"}


class TestBrokenLines:
    @pytest.mark.parametrize("status", ["OK", ""])
    def test_an_unquoted_separator_never_gives_a_wrong_amount(self, status, tmp_path):
        ledger = read_lines(
            tmp_path, "Vendor,Amount,Status", "A,5,OK", f"B,1,234.50,{status}", "C,7,OK"
        )

        assert values(ledger, "Amount") == [5, None, 7]
        assert "Row 3 has more fields" in ledger.unreadable["Amount"][1]

    def test_a_quote_that_swallows_rows_is_refused(self, tmp_path):
        with pytest.raises(InputError, match=r"Row 3 .* quote mark"):
            read_lines(tmp_path, "Vendor,Item,Amount", "A,x,5", 'B,"pipe,6', "C,y,7", "D,z,8")

    def test_an_address_on_several_lines_is_one_cell(self, tmp_path):
        address = '"Acme\n1 High St, Leeds, UK\nUnit 2, Floor 3, Rear"'

        assert len(read_lines(tmp_path, "Vendor,Item,Amount", f"{address},x,5", "B,y,6").table) == 2

    def test_a_file_cut_short_draws_a_warning(self, tmp_path):
        ledger = read(text_file(tmp_path, "Vendor,Amount,Status\nA,5,OK\nB,6,OK\nC,1"))

        assert "cut short" in ledger.warnings[0]


@pytest.mark.parametrize(
    "accounts",
    [["n/a", "pending", "31926819"], ["GB29 NWBK 6016 1331 9268 19", "31926819", "55779911"]],
)
def test_the_first_record_of_a_list_of_words_is_no_second_heading(tmp_path, accounts):
    lines = [
        f"E{n},Team {'ABC'[n]},{account},Site {'XYZ'[n]}" for n, account in enumerate(accounts)
    ]
    ledger = read_lines(tmp_path, "Staff,Team,Bank account,Site", *lines)
    assert values(ledger, "Staff") == ["E0", "E1", "E2"]
