import bz2
import gzip
import lzma
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covote.core.errors import InputError
from covote.core.tables import read_sheet, read_table, write_table

CLEAN = {"item": ["007", "NA"], "label": ["dog", ""]}


def read(tmp_path, text, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, ["item", "label"])


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("item,label\n007,dog\nNA,\n", [2, 3]),
        ("\ufeffItem ; LABEL\r\n007; dog \r\nNA\r\n;\r\n", [2, 3]),
        ("item\tlabel\r007\tdog\r\rNA\t", [2, 4]),
        ("Labels, by item\n\nitem,label,\n007,dog,\n   \nNA,,\n", [4, 6]),
        ('\nsep=;\n"item";"label"\n"007";"dog"\n"NA";""\n', [4, 5]),
        ("| item | label |\n|:---|---:|\n| 007 | dog |\n| NA | |\n", [3, 4]),
        ("item,label\n007,dog\nitem,label\nNA,\n", [2, 4]),
        ('\ufeff"item","label"\n007,dog\n\ufeff"item","label"\nNA,\n', [2, 4]),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text, rows):
    table = read(tmp_path, text)
    assert table.to_dict("list") == CLEAN
    assert table.index.tolist() == rows


def test_a_row_that_only_resembles_the_header_is_kept(tmp_path):
    assert len(read(tmp_path, ",item,label\n0,item,label\n")) == 1


def test_excel_and_parquet_read_like_csv(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"notes": ["hello"]}).to_excel(book, sheet_name="About", index=False)
        pd.DataFrame(CLEAN).to_excel(book, sheet_name="Data", index=False, startrow=2)
    table = read_table(tmp_path / "t.XLSX", ["item", "label"])
    assert (table.to_dict("list"), table.index.tolist()) == (CLEAN, [4, 5])

    pd.DataFrame({"item": [1, 2], "label": [3.0, None]}).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", ["item", "label"])
    assert table.to_dict("list") == {"item": ["1", "2"], "label": ["3", ""]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv.gz", gzip.compress(b"item,label\n007,dog\nNA,\n")),
        ("t.tsv.bz2", bz2.compress(b"item\tlabel\n007\tdog\nNA\t\n")),
        ("t.jsonl.xz", lzma.compress(b'{"item": "007", "label": "dog"}\n\n{"item": "NA"}\n')),
        ("t.json", '[{"item": "007", "label": "dog"}, {"item": "NA", "label": null}]'),
        ("t.json", '{"count": 2, "rows": [{"item": "007", "label": "dog"}, {"item": "NA"}]}'),
    ],
)
def test_compressed_and_json_files_read_like_csv(tmp_path, name, text):
    assert read(tmp_path, text, name).to_dict("list") == CLEAN


def test_json_keeps_numbers_as_typed_and_spreads_objects(tmp_path):
    text = '{"item": 12345678901234567891, "label": 1.50, "by": {"id": 7}, "tags": ["a"]}'
    assert read(tmp_path, text, "t.jsonl").iloc[0].to_dict() == {
        "item": "12345678901234567891",
        "label": "1.50",
        "by.id": "7",
        "tags": '["a"]',
    }


def test_a_zip_holds_one_table(tmp_path):
    with ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("survey.csv", "item,label\n007,dog\nNA,\n")
    assert read_table(tmp_path / "t.zip", ["item", "label"]).to_dict("list") == CLEAN
    with ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("more.csv", "item,label\n")
    with pytest.raises(InputError, match=r"holds survey\.csv, more\.csv"):
        read_table(tmp_path / "t.zip", ["item", "label"])


def test_a_compressed_file_is_held_to_the_limit_by_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr("covote.core.tables.formats.MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="limit of 10,000 bytes"):
        read(tmp_path, gzip.compress(b"item,label\n" * 1000), "t.csv.gz")


def test_an_opendocument_sheet_reads_like_csv(tmp_path):
    def row(*cells):
        text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        number = '<table:table-cell office:value-type="float" office:value="{}"/>'
        typed = ((text if isinstance(cell, str) else number).format(cell) for cell in cells)
        return f"<table:table-row>{''.join(typed)}</table:table-row>"

    rows = row("Labels") + row("item", "label") + row("007", 3) + row("NA", 0.5)
    with ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Data">{rows}</table:table>')
    table = read_table(tmp_path / "t.ods", ["item", "label"])
    assert table.to_dict("index") == {
        3: {"item": "007", "label": "3"},
        4: {"item": "NA", "label": "0.5"},
    }


def test_a_far_cell_costs_one_row_and_one_column(tmp_path):
    book = openpyxl.Workbook()
    for row in (["item", "label"], ["007", "#N/A"]):
        book.active.append(row)
    book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["item", "label"])
    assert table.to_dict("split") == {
        "index": [2, 1_048_576],
        "columns": ["item", "label", "column 16384"],
        "data": [["007", "#N/A", ""], ["", "", "stray"]],
    }


def test_parquet_s_binary_columns_are_left_out_unless_they_are_text(tmp_path):
    columns = {"item": [b"007", b"NA"], "hash": [b"\xff\xd8", b""], "jpeg": [b"a" * 9000] * 2}
    pd.DataFrame(CLEAN | columns).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", ["item", "label"]).to_dict("list") == CLEAN


def test_a_title_or_a_value_that_is_a_known_name_is_not_the_header(tmp_path):
    (tmp_path / "t.csv").write_text("Item\nphoto,ann,bob\na,label,label\nb,label,logo\n")
    assert list(read_sheet(tmp_path / "t.csv", ["item", "label"])) == ["photo", "ann", "bob"]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("", "t.csv", "is empty"),
        ("item,lable\na,b\n", "t.csv", "no column 'label'.*Did you mean 'lable'"),
        ("item,label,Label\na,b,c\n", "t.csv", "twice"),
        ("item,label\na,b\na,b,c\n", "t.csv", "row 3: more cells"),
        ("item,label\n" + "a,b\n" * 40 + "a,b,c\n", "t.csv", "line 42"),
        ('item,label\na,"b\n', "t.csv", "quotation mark"),
        ("item,label\né,b\n".encode("cp1252"), "t.csv", "not UTF-8"),
        ("item,label\na,b\nlabel,item\nb,a\n", "t.csv", "row 3: the header comes again"),
        (b"\x1f\x8b", "t.csv.gz", "cannot be unpacked"),
        ("[]", "t.json", "is empty"),
        ('{"a": "cat"}', "t.json", "not a list of records"),
        ('{"item": 1}\n{"item": 2', "t.jsonl", "line 2: this is not valid JSON"),
        ("x", "t.npy", "Save it as .xlsx or CSV"),
        ("p1.jpg,cat\np2.jpg,dog\np3.jpg,cat\n", "t.csv", "missing its header row"),
        ("w1,p1,0,0\nw1,p2,1,1\nw2,p1,0,0\n", "t.csv", "missing its header row"),
        ("item,label\n", "t.xlsx", "cannot be read as a workbook"),
        ("item,label\n", "t.ods", "cannot be read as a workbook"),
        ("item,label\n", "t.parquet", "not a Parquet file"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, name, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, name)


def test_formulas_are_written_as_text_and_numbers_as_numbers(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1", "-5", "@x"], "n": [-1, 2, 3], "x": [0.5, None, 1]})
    write_table(frame, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["'=a,n,x", "'=1+1,-1,0.5", "-5,2,", "'@x,3,1.0"]


@given(st.lists(st.text("'=+-@1a,;\"\r\n é", min_size=1).filter(lambda s: s == s.strip())))
def test_any_text_survives_a_round_trip(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("trip") / "t.csv"
    write_table(pd.DataFrame({"item": texts, "label": texts}), path)
    assert read_table(path, ["item", "label"])["label"].tolist() == texts
