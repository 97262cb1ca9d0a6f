import gzip
import re
from pathlib import Path

import numpy as np
import pytest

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
        pytest.param(CLEAN.replace("\n", ",\n"), id="trailing separator"),
        pytest.param("".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())), id="row numbers"),
    ],
)
def test_files_as_people_save_them(text):
    found, clean = read(text), read(CLEAN)
    assert found.x.equals(clean.x)
    assert (found.classes, found.y.tolist()) == (clean.classes, clean.y.tolist())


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
