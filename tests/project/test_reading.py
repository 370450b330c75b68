import gzip
import io
import json
import logging

import openpyxl
import pandas as pd
import pytest

from skseed.project._items import read_items
from skseed.project._pairs import read_pairs

IDS = ["007", "08", "9", "1e3"]
TEXTS = ['Café card, "new" one; lost', "NA", "two\nlines of a refund", "null"]
LABELS = ["card", None, "refund", "card"]
CLEAN = pd.DataFrame({"id": IDS, "text": TEXTS, "label": LABELS})
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
pytestmark = pytest.mark.usefixtures("folder")


def read(name, content, reader=read_items, **options):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return reader(name, **options)


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


ROWS = [["id", "text", "label"], *zip(IDS, TEXTS, LABELS, strict=True)]
SAME = {
    "clean.csv": CSV,
    "semicolons.csv": CLEAN.to_csv(index=False, sep=";"),
    "tabs.tsv": CLEAN.to_csv(index=False, sep="\t"),
    "tabs.txt": CLEAN.to_csv(index=False, sep="\t"),
    "mark.csv": CLEAN.to_csv(index=False, quoting=1).encode("utf-8-sig"),
    "crlf.CSV": CLEAN.to_csv(index=False, lineterminator="\r\n"),
    "title.csv": "Tickets of March,,\n\n" + CSV,
    "hint.csv": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "empty rows.csv": CSV.replace("\n08", "\n,,\n\n08") + ",,\n\n",
    "header case.csv": CSV.replace("id,text,label", " ID,Text ,LABEL"),
    "label case.csv": CSV.replace("null,card", "null, Card "),
    "label stop.csv": CSV.replace("null,card", "null,card."),
    "total.csv": CSV + "Total,,\n",
    "joined.csv": CSV.replace("\n08", "\nid,text,label\n08"),
    "order.csv": CLEAN[["label", "text", "id"]].to_csv(index=False),
    "packed.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "lines.jsonl": CLEAN.to_json(orient="records", lines=True),
    "array.json": CLEAN.to_json(orient="records", indent=2),
    "table.parquet": CLEAN.to_parquet(),
    "book.xlsx": workbook(notes=[["Made in March"]], data=[["Tickets"], [], *ROWS]),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_like_the_clean_one(name):
    items = read(name, SAME[name])
    assert (items.ids, items.texts, items.labels) == (IDS, TEXTS, LABELS)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(encoding):
    assert read("a.csv", f"\ufeff{CSV}".encode(encoding)).texts == TEXTS


def test_a_code_page_is_refused_until_it_is_named():
    with pytest.raises(ValueError, match=r"not UTF-8.*--encoding cp1252"):
        read("a.csv", CSV.encode("cp1252"))
    assert read("a.csv", CSV.encode("cp1252"), encoding="cp1252").texts == TEXTS


def test_every_line_of_plain_text_is_an_item():
    lines = ["review", 'a "quoted, line', "NA", "form\x0cfeed\tand tab"]
    items = read("a.txt", "\r\n".join([*lines[:2], "", *lines[2:]]))
    assert (items.ids, items.texts) == (["1", "2", "3", "4"], lines)


def test_quotation_marks_in_an_unquoted_tsv_are_text():
    assert read("a.tsv", 'id\ttext\n1\t"Hi she said\n2\t5" nail\n').texts == [
        '"Hi she said',
        '5" nail',
    ]


def test_numbers_read_as_they_were_typed():
    frame = pd.DataFrame({"id": [2**60, 2], "text": ["aa", "bb"], "label": [1, None]})
    items = read_items(frame)
    assert (items.ids, items.labels) == ([str(2**60), "2"], ["1", None])
    assert read("a.csv", "text,label\naa,1\nbb,1.0\n").labels == ["1", "1"]


def test_excel_ids_keep_the_zeros_that_their_format_shows():
    book = openpyxl.Workbook()
    book.active.append(["id", "text"])
    book.active.append([7, "=not a formula"])
    book.active["A2"].number_format = "0000"
    book.save("a.xlsx")
    assert read_items("a.xlsx")[2:4] == (["0007"], ["=not a formula"])


def test_columns_are_inferred_only_where_that_is_unambiguous():
    one = "Ticket ID,customer_id,day,Complaint\nA,1,Mon,my card is lost\nB,1,Tue,I want a refund\n"
    assert read("a.csv", one).columns[1:] == (["Complaint"], "Ticket ID", None)
    two = "subject,details\nmy card is lost,since last Monday night\n"
    with pytest.raises(ValueError, match="--text: 'subject', 'details'"):
        read("a.csv", two)
    joined = read("a.csv", two, text=["Subject", "2"])
    assert joined.texts == ["my card is lost\nsince last Monday night"]


def test_a_file_without_a_header_loses_no_row():
    content = "1,my card is lost\n2,I want a refund\n"
    with pytest.raises(ValueError, match="--no-header"):
        read("a.csv", content)
    assert read("a.csv", content, header=False).texts == ["my card is lost", "I want a refund"]


def test_a_label_that_may_mean_unlabelled_is_never_taken_silently(caplog):
    content = "text,label\naa,-1\nbb,-1\ncc,card\n"
    with pytest.raises(ValueError, match="--missing=-1"):
        read("a.csv", content)
    assert read("a.csv", content, missing=["-1"]).labels == [None, None, "card"]
    with caplog.at_level(logging.WARNING):
        assert read("a.csv", "text,label\naa,NA\nbb,\ncc,EU\n").labels == ["NA", None, "EU"]
    assert "'NA' was read as a class" in caplog.text


REFUSED = {
    "empty.csv": ("", "no rows"),
    "header.csv": ("id,text\n", "no rows below the header"),
    "twice.csv": ("id,text\n1,aa\n\n1,bb\n", "Row 4 .* repeats the id '1' of row 2"),
    "no id.csv": ("id,text\n1,aa\n,bb\n", "Row 3 .* has no id"),
    "comma.csv": ("id,text\n1,aa\n2,bb, cc\n3,dd\n", "Row 3 .* 3 cell"),
    "quote.csv": ('id,text\n1,"aa\n2,bb\n', "Row 2 .* quotation mark"),
    "columns.csv": ("text,Text\naa,bb\n", "two columns called"),
    "cut.jsonl": ('{"text": "aa"}\n{"text": ', "Line 2 .* not valid JSON"),
    "number.jsonl": ("3\n", "not an object"),
    "cut.csv.gz": (gzip.compress(CSV.encode(), mtime=0)[:-9], "not a complete gzip"),
    "fake.xlsx": (CSV, "not a readable Excel"),
    "fake.parquet": (CSV, "not a readable Parquet"),
    "old.xls": (CSV, r"as \.xlsx or \.csv"),
    "sheets.xlsx": (workbook(march=ROWS, april=ROWS), "'march', 'april'.*--sheet"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_faulty_file_is_refused_with_the_cause(name):
    content, message = REFUSED[name]
    with pytest.raises(ValueError, match=message):
        read(name, content)


@pytest.mark.parametrize(
    ("limit", "unit"),
    [
        ("FILE_BYTES", "bytes"),
        ("ROWS", "rows"),
        ("COLUMNS", "columns"),
        ("CELL_CHARACTERS", "characters"),
        ("CLASSES", "classes"),
        ("LABEL_CHARACTERS", "characters"),
    ],
)
def test_input_past_a_limit_is_refused(monkeypatch, limit, unit):
    monkeypatch.setattr(f"skseed.project._limits.{limit}", 1)
    with pytest.raises(ValueError, match=f"over the limit of 1 {unit}"):
        read("a.csv", CSV)


PAIRS = [["Vega", "star X", 3.0], ["NA", "X shines", 1.0]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("named.csv", "Count;Pattern;Instance\n3;star X;Vega\n;X shines;NA\n"),
        ("bare.tsv", "Vega\tstar X\t3\nNA\tX shines\t1\n"),
        ("own names.csv", "name,where,times\nVega,star X,3\nNA,X shines,1\n"),
        ("lists.jsonl", "\n".join(map(json.dumps, PAIRS))),
    ],
)
def test_pairs_are_read_by_name_or_by_place(name, content):
    assert read(name, content, read_pairs).to_numpy().tolist() == PAIRS


@pytest.mark.parametrize("count", ["1.200", '"1,200"', "-1", "nan"])
def test_a_doubtful_count_is_refused(count):
    with pytest.raises(ValueError, match=r"Row 2 .* has the count"):
        read("a.csv", f"Vega,star X,3\nAltair,star X,{count}\n", read_pairs)


def test_counts_are_not_taken_for_patterns():
    with pytest.raises(ValueError, match="not both an instance and a pattern"):
        read("a.csv", "instance,count\nVega,3\n", read_pairs)
