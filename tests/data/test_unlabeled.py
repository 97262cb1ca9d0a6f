from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from twinloop import InputError
from twinloop.data.dataset import Dataset
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.data.unlabeled import read_unlabeled


def apply_to(text):
    rows = "".join(f"{n * 3},{n / 4},{('Oslo', 'Rio', '7')[n % 3]},{n % 2}\n" for n in range(30))
    Path("t.csv").write_text("id,rate,city,y\n" + rows)
    Path("new.csv").write_text(text)
    spec = DataSpec(path="t.csv")
    return read_unlabeled(Path("new.csv"), load_dataset(spec), spec)


@pytest.mark.parametrize("text", ["city;more;rate;id\n7;x;-1,5;4\n", "4,-1.5,7\n", "id,rate,city,y\n4,-1.5,7,\n"])
def test_new_rows_get_the_types_of_the_data(text):
    new = apply_to(text)
    assert new.x.to_dict("list") == {"rate": [-1.5], "city": ["7"]}
    assert new.raw.to_dict("list") == {"id": [4], "rate": [-1.5], "city": ["7"]}
    assert ",-1.5," in new.to_csv({"score": [1]})


def test_results_keep_the_columns_as_they_were():
    new = apply_to("id,rate,city,Score,score_2\n007,1.50,OSLO,=1+1,a\n008,,NA,@x,b\n")
    assert new.x.city[0] == "Oslo"
    assert new.to_csv({"score": np.array([0.5, 1]), "rank": pd.Series([2, 1], index=[9, 8])}).splitlines() == [
        "id,rate,city,Score,score_2,score_3,rank",
        "007,1.50,OSLO,'=1+1,a,0.5,2",
        "008,,NA,'@x,b,1.0,1",
    ]


def test_new_rows_that_do_not_fit_are_errors():
    with pytest.raises(InputError, match="lacks columns that the data has: 'city'"):
        apply_to("id,rate\n1,2\n")
    with pytest.raises(InputError, match="line 2: the column 'rate' holds numbers, but 'high'"):
        apply_to("rate,city\nhigh,Rio\n")


def test_images_and_arrays_take_the_shape_of_the_data():
    dataset = Dataset("t", np.full((2, 2, 3), 255, np.uint8), np.arange(2), ("a", "b"))
    spec = DataSpec(path="t.npz")
    Path("new").mkdir()
    Image.new("RGB", (9, 9), (50, 50, 50)).save("new/a.png")
    np.save("new.npy", np.full((1, 6), 50))
    Path("new.csv").write_text("50,50,50,50,50,50\n")
    for path in ("new.npy", "new.csv", "new"):
        new = read_unlabeled(Path(path), dataset, spec)
        assert new.x.tolist() == [[[50] * 3] * 2]
    assert new.to_csv({"score": [1]}) == "file,score\na.png,1\n"
    np.save("new.npy", np.array([{}]))
    with pytest.raises(InputError, match="plain numeric"):
        read_unlabeled(Path("new.npy"), dataset, spec)
