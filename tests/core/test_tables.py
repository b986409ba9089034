import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covote.core.errors import InputError
from covote.core.tables import read_table, write_table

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
        (b"\x1f\x8b", "t.csv.gz", "is compressed"),
        ("[]", "t.json", "Save it as .xlsx or CSV"),
        ("item,label\n", "t.xlsx", "not an Excel workbook"),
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
