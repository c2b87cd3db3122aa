"""Files known by their content: code pages, web pages, and names that are taken literally."""

import quopri

import pytest
from ledger_files import HEADER, RECORDS, csv_file, read, text_file, values, workbook

from auditkit.errors import InputError
from auditkit.read import sheet_names
from auditkit.read.files import ledger_files

PAGE = """<html><head><style>td {color: red}</style></head><body><table>
<tr><th colspan=3>Payments</th></tr>
<tr><th>Vendor<th>Item<th>Amount
<tr><td rowspan="2">Caf&eacute; <b>Ü</b></td><td>Tea<br>pots</td><td>1,200.50</td></tr>
<tr><td>Cups</td><td>&nbsp;3.25</td></tr>
</table></body></html>"""
ARCHIVE = (
    'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="B"\n\n--B\n'
    "Content-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n"
    f"{quopri.encodestring(PAGE.encode()).decode()}\n--B--\n"
)
XML = """<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet ss:Name="May"><Table>
<Row ss:Index="2"><Cell><Data ss:Type="String">Vendor</Data></Cell>
<Cell><Data ss:Type="String">Item</Data></Cell>
<Cell><Data ss:Type="String">Amount</Data></Cell></Row>
<Row><Cell ss:MergeDown="1"><Data ss:Type="String">Café Ü</Data></Cell>
<Cell><Data ss:Type="String">Tea pots</Data></Cell><Cell><Data ss:Type="Number">1200.5</Data></Cell>
</Row><Row><Cell ss:Index="2"><Data ss:Type="String">Cups</Data></Cell>
<Cell><Data ss:Type="Number">3.25</Data></Cell></Row></Table></Worksheet></Workbook>"""
TEXT = "Payments\nVendor\tItem\tAmount\nCafé Ü\tTea pots\t1200.50\nCafé Ü\tCups\t3.25\n"


@pytest.mark.parametrize(
    ("content", "encoding"),
    [(PAGE, "utf-8"), (PAGE, "utf-16"), (ARCHIVE, "ascii"), (XML, "utf-8"), (TEXT, "utf-16")],
    ids=["html", "html in utf-16", "mhtml", "xml", "text"],
)
def test_a_file_named_xls_is_read_by_its_content(content, encoding, tmp_path):
    ledger = read(text_file(tmp_path, content, "export.xls", encoding))

    assert ledger.table.to_numpy().tolist() == [
        ["Café Ü", "Tea pots", 1200.5],
        ["Café Ü", "Cups", 3.25],
    ]
    assert ledger.places["row"].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PAGE[: PAGE.index("<tr><td>Cups")], "cut short"),
        (XML[:-30], "cut short"),
        ('<?xml version="1.0"?><n1:AuditFile xmlns:n1="urn:x">', "a SAF-T audit file"),
        ('<?xml version="1.0"?><auditfile xmlns="urn:x">', "an XAF audit file"),
        ("#FLAGGA 0\n#SIETYP 4\n", "an SIE file"),
    ],
    ids=["html", "xml", "saf-t", "xaf", "sie"],
)
def test_a_refusal_names_the_cause(content, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(text_file(tmp_path, content, "export.xml"))


@pytest.mark.parametrize(
    ("encoding", "heading", "vendor"),
    [
        ("cp1252", "Amount", "Crème Brûlée"),
        ("cp1252", "Beløb", "Ærø Købmand"),
        ("cp1252", "Amount (£)", "Acme"),
        ("cp1250", "Wartość", "Żabka Łódź"),
        ("cp1250", "Částka", "Dvořák"),
        ("cp1251", "Сумма", "Ромашка"),
        ("cp1251", "Amount", "Оплата услуг связи"),
        ("cp1253", "Ποσό", "Πληρωμή"),
        ("cp1253", "Amount", "Παπαδόπουλος ΑΕ Δημόσια Επιχείρηση"),
        ("cp1250", "Amount", "Księgarnia Świat Usługi Błażej"),
        ("cp1250", "Amount", "Dvořák a syn Plzeň účetní"),
        ("cp1250", "Amount", "Kőbányai Sörgyár Műszaki"),
        ("cp1252", "Amount", "Müller Société Peña Ørsted"),
        ("cp1254", "Amount", "Doğan Gıda Çarşı"),
        ("cp1250", "Amount", "Bilet 12 zł"),
        ("cp1250", "Amount", "Jizdenka 12 Kč"),
        ("cp1254", "İşlem tutarı", "Şahin Gıda"),
        ("cp1255", "סכום", "תשלום"),
        ("cp1256", "المبلغ", "فاتورة"),
        ("cp932", "金額", "山田商店"),
        ("cp932", "Amount", "株式会社さくら"),
        ("gb18030", "金额", "北京科技"),
        ("cp950", "金額", "台北科技"),
        ("cp949", "금액", "한국상사"),
    ],
)
def test_the_usual_code_pages_are_read_and_named(encoding, heading, vendor, tmp_path):
    rows = [["Vendor", heading], [vendor, 1.5], ["Acme", 2.5]]
    ledger = read(csv_file(tmp_path, rows, encoding=encoding))

    assert (list(ledger.kinds), values(ledger, "Vendor")[0]) == (["Vendor", heading], vendor)
    assert [choice.value for choice in ledger.choices] == [encoding]
    assert not read(csv_file(tmp_path, rows)).choices


def test_sheets_are_listed_whatever_the_format(tmp_path):
    book = workbook(tmp_path, {"B": [HEADER, *RECORDS], "A": [["Cover"]]})

    assert sheet_names(book) == ["B", "A"]
    assert sheet_names(text_file(tmp_path, XML, "old.xls")) == ["May"]
    assert sheet_names(csv_file(tmp_path, [HEADER, *RECORDS])) == []


def test_patterns_skip_lock_files_and_brackets_are_literal(tmp_path):
    for name in ("jan.xlsx", "~$jan.xlsx", "GL[1].csv", "GL1.csv", "GL2.csv"):
        (tmp_path / name).write_text("x")

    def names(given):
        return [path.name for path in ledger_files([tmp_path / given])]

    assert names("*.xlsx") == ["jan.xlsx"]
    assert names("GL[1].csv") == names("GL[1]*") == ["GL[1].csv"]
    assert names("GL[2].csv") == ["GL[2].csv"]
