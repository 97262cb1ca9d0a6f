import gzip
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinloop import InputError
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec

ROWS = [
    (f"{20 + n % 7}", f"{1000 + n * 7.25}", ("Köln", "Rio", "Oslo")[n % 3], ("no", "yes")[n % 2]) for n in range(30)
]
CLEAN = "age,income,city,churned\n" + "".join(",".join(row) + "\n" for row in ROWS)


def read(content, name="t.csv", **keys):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_dataset(DataSpec(path=name, **keys))


def test_a_clean_file():
    dataset = read(CLEAN)
    assert dataset.x.iloc[1].tolist() == [21, 1007.25, "Rio"]
    assert (dataset.label, dataset.classes, dataset.y[:3].tolist()) == ("churned", ("no", "yes"), [0, 1, 0])


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="windows"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param(CLEAN.replace(",", ";").replace(".", ","), id="decimal commas"),
        pytest.param(re.sub(r",1(\d{3}\.\d+)", r',"1,\1"', CLEAN), id="thousands"),
        pytest.param(CLEAN.replace(",", " , "), id="padded"),
        pytest.param(re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN), id="quoted"),
        pytest.param("\n" + CLEAN.replace("yes\n", "yes\n\n,,,\n  \n"), id="blank rows"),
        pytest.param("Customers, 2026\n\n" + CLEAN, id="title"),
        pytest.param("Customers,,,\n,,,\n" + CLEAN, id="padded title"),
        pytest.param(re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", ", "), id="quoted and padded"),
        pytest.param(CLEAN.replace(",", "   ").replace("\n", " \n"), id="spaces"),
        pytest.param(CLEAN.replace("\n", "\r"), id="old mac"),
        pytest.param(CLEAN.replace("21,1007", "age,income,city,churned\n21,1007"), id="joined files"),
        pytest.param(CLEAN.replace("\n", ",\n"), id="trailing separator"),
        pytest.param("".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())), id="row numbers"),
    ],
)
def test_files_as_people_save_them(text):
    found, clean = read(text), read(CLEAN)
    assert found.x.equals(clean.x)
    assert (found.classes, found.y.tolist()) == (clean.classes, clean.y.tolist())


@pytest.mark.parametrize("top", ["", "Customers\n\nage;income;city;churned\n"])
def test_decimal_commas_are_no_separators(top):
    text = top + "".join(";".join(row).replace(".", ",") + "\n" for row in ROWS)
    assert np.array_equal(read(text).x, read(CLEAN).x)


@pytest.mark.parametrize("text", [CLEAN, CLEAN.partition("\n")[2]], ids=["header", "no header"])
def test_lists_in_cells_are_no_separators(text):
    assert read(re.sub("(Köln|Rio|Oslo)", r"\1;EU", text)).x.iloc[1].tolist() == [21, 1007.25, "Rio;EU"]


def test_no_header_and_gzip():
    dataset = read(gzip.compress(CLEAN.partition("\n")[2].encode()), "t.csv.gz")
    assert (len(dataset.y), dataset.label) == (30, "column4")


def test_missing_cells_ignored_columns_and_free_text():
    lines = CLEAN.replace("21,1007.25,Rio", "?,N/A,").splitlines()
    dataset = read("".join(f"note {n},{line}\n" for n, line in enumerate(lines)), ignore="age")
    assert list(dataset.x) == ["income", "city"]
    assert dataset.x.iloc[1].isna().all()
    assert "left out 'note 0'" in dataset.notes[0]


def test_numeric_classes_sort_as_numbers():
    dataset = read("x,y\n" + "".join(f"{n % 5}.5,{('10', '9', '9.0')[n % 3]}\n" for n in range(30)))
    assert dataset.classes == ("9", "10")
    assert np.array_equal(dataset.y, np.arange(30) % 3 == 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1007.25", "1OO7"), "line 3: the column 'income' holds numbers, but '1OO7'"),
        (re.sub(r",(1\d{3})", r",$\1", CLEAN), "line 2: the column 'income' holds numbers, but '$1000.0'"),
        (re.sub(r",1(\d{3})\.\d+", r',"1,\1"', CLEAN), "could mark decimals or thousands. Set `data.decimal`"),
        (CLEAN.replace("1007.25,", ""), "line 3: 3 cells where the table has 4"),
        (CLEAN.replace("Rio,yes", "Rio,", 1), "line 3: no label in 'churned'"),
        (CLEAN.replace("Rio,yes", "Rio,Yes", 1), "differ only in case"),
        (CLEAN.replace("city", "age"), "two columns are named 'age'"),
        (CLEAN.encode("cp1252"), "set `data.encoding`"),
        (CLEAN.replace("Rio,yes", 'Rio,"yes', 1), "line 3: a quote is never closed"),
        (CLEAN.replace("1000.0", "inf"), "line 2: the column 'income' holds numbers, but 'inf'"),
        (CLEAN.partition("\n")[2].replace("1000.0", "#REF!"), "line 1: the column 'column2' holds numbers"),
        ("", "holds no rows"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_is_unclear_is_an_error(content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content)


def test_the_keys_that_errors_name_settle_them():
    assert read(CLEAN.encode("cp1252"), encoding="cp1252").digest == read(CLEAN).digest
    assert read(re.sub(r",1(\d{3})\.\d+", r',"1,\1"', CLEAN), decimal=".").x.income[1] == 1007
    assert read(CLEAN.replace("1007.25", "refused"), missing="refused").x.income.isna().sum() == 1
    assert read(CLEAN, categorical=["age"]).x.age[0] == "20"


def test_thousands_among_whole_numbers_are_not_taken_for_decimals():
    text = "income;y\n" + "".join(f"{value:,};{value % 2}\n" for value in range(901, 1300, 13)).replace(",", ".")
    with pytest.raises(InputError, match="the point could mark decimals or thousands"):
        read(text)
    assert read(text, decimal=",").x.income.tolist() == list(range(901, 1300, 13))
    assert read(text + "1.000.000;1\n").x.income.tolist() == [*range(901, 1300, 13), 1e6]


@given(st.lists(st.floats(-1e9, 1e9) | st.none(), min_size=3, max_size=12), st.sampled_from([",.", "\t.", ";,", "|,"]))
def test_numbers_survive_every_dialect(tmp_path_factory, values, dialect):
    table = pd.DataFrame({"n": [0.5, *values], "y": np.arange(len(values) + 1) % 2})
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    table.to_csv(path, index=False, sep=dialect[0], decimal=dialect[1])
    assert np.array_equal(load_dataset(DataSpec(path=path)).x.n, table.n, equal_nan=True)


def test_a_numeric_column_never_becomes_categories():
    rows = [(n * 7, n % 2) for n in range(90)]
    for write in (lambda n: f"{n} kg", lambda n: "unknown" if n % 3 else n):
        with pytest.raises(InputError, match="the column 'x' holds numbers"):
            read("x,y\n" + "".join(f"{write(n)},{y}\n" for n, y in rows))
    late = "x,y\n" + "1.5,a\n2,b\n" * 3000 + "oops,a\n"
    with pytest.raises(InputError, match="line 6002: the column 'x' holds numbers, but 'oops'"):
        read(late)


def test_one_category_in_several_spellings():
    text = CLEAN.replace("Oslo", "OSLO", 1).replace("Rio", "Rio.", 1).replace("Köln", "Ko\u0308ln", 1)
    assert read(text).x.equals(read(CLEAN).x)
    assert "'OSLO' as 'Oslo'" in read(text).notes[0]
    assert read(text, categorical="city").x.city.nunique() == 6
    assert read(CLEAN.replace("Rio", "Aa").replace("Oslo", "AA")).x.city.nunique() == 3


FULL = pd.DataFrame(
    {
        "customer_id": np.arange(40) * 3 + 2**60,
        "day": [f"2026-01-{n % 28 + 1:02}" for n in range(40)],
        "age": np.arange(40) % 7,
        "rate": [0.5, np.nan] * 20,
        "member": [True, True, False, False] * 10,
        "job": ["?", "None", "cook", "clerk"] * 10,
        "note": list("abcde") * 8,
        "churned": ["no", "yes"] * 20,
    }
)


def test_the_raw_table_is_what_pandas_reads():
    dataset = read(FULL.to_csv(index=False, sep=";", decimal=","), ignore="note")
    pd.testing.assert_frame_equal(dataset.raw, pd.read_csv(io.StringIO(FULL.to_csv(index=False))).iloc[:, :-1])
    assert list(dataset.x) == ["age", "rate", "member", "job"]
    assert dataset.left_out == {"customer_id": "an id", "day": "dates", "note": "data.ignore"}
    other = read(FULL.assign(note="z").to_csv(index=False), ignore="note")
    assert other.x.equals(dataset.x)
    assert other.digest != dataset.digest


def test_parquet_and_excel_give_what_csv_gives():
    table = FULL.drop(columns="customer_id")
    clean = read(table.to_csv(index=False))
    stored = table.astype({"day": "datetime64[s]", "job": "category", "age": "int8"})
    stored.set_axis(np.arange(40) ** 2).to_parquet("t.parquet")
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"About": ["Customers"]}).to_excel(book, sheet_name="cover", index=False)
        stored.to_excel(book, sheet_name="rows", index=False, startrow=2, startcol=1)
    for path in ("t.xlsx", "t.parquet"):
        found = load_dataset(DataSpec(path=path))
        pd.testing.assert_frame_equal(found.x, clean.x)
        assert (found.label, found.y.tolist()) == ("churned", clean.y.tolist())
    pd.testing.assert_frame_equal(found.raw, pd.read_parquet("t.parquet").iloc[:, :-1].reset_index(drop=True))


def test_several_sheets_need_a_choice():
    with pd.ExcelWriter("t.xlsx") as book:
        FULL.to_excel(book, sheet_name="all", index=False)
        FULL.head(12).to_excel(book, sheet_name="some", index=False)
    with pytest.raises(InputError, match=r"all, some\. Name one in `data\.sheet`"):
        load_dataset(DataSpec(path="t.xlsx"))
    assert len(load_dataset(DataSpec(path="t.xlsx", sheet="some")).y) == 12


def test_a_test_file_in_another_form():
    Path("test.data").write_text("|junk\n" + "".join(", ".join(row) + ".\n" for row in ROWS[:9]).replace("Rio", "RIO"))
    dataset = read(CLEAN, test="test.data")
    assert (dataset.test_rows, dataset.classes) == (9, ("no", "yes"))
    assert np.array_equal(dataset.x.tail(9), dataset.x.head(9))
    assert np.array_equal(dataset.y[-9:], dataset.y[:9])


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.npz", "t.csv.gz", "t.csv.xz", "t.zip", "t.tar.gz", "t.pkl"])
def test_a_damaged_file_is_an_input_error(name):
    with pytest.raises(InputError, match=re.escape(name)):
        read(b"PK\x03\x04 neither this nor that" * 9, name)


def test_a_file_beyond_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("twinloop.data.limits.MOST_BYTES", 2000)
    np.savez_compressed("t.npz", x=np.zeros((999, 9)), y=np.arange(999) % 2)
    packed = {"t.csv.gz": gzip.compress(CLEAN.encode() * 9), "t.npz": Path("t.npz").read_bytes()}
    assert max(map(len, packed.values())) < 2000
    for name, content in {"t.csv": CLEAN * 9, **packed}.items():
        with pytest.raises(InputError, match="the limit is"):
            read(content, name)


def test_check_shows_what_was_read(cli):
    FULL.to_csv("t.csv", index=False, sep=";", decimal=",")
    Path("s.yaml").write_text("{kind: dml, data: {path: t.csv}}")
    shown = " ".join(cli("check s.yaml").output.split())
    for part in ("';' between cells, decimal commas", "rate number 20 0.5 to 0.5", "day left out: dates", "no (20)"):
        assert part in shown
