"""Seconds to load tables and images, small and large, beside the libraries that a user would call.

The files are generated. twinloop also finds the separator, the header and each column's type, and checks every cell;
the others are told what they need. All take turns in one process, with their imports done and the files cached.
"""

import argparse
import io
import platform
import tarfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image
from pyarrow import csv as arrow_csv

from twinloop.backend import available_cores
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec


def mixed(rows, rng):
    """Eight columns of floats, one with gaps; six of integers; five of categories; a label."""
    columns = {f"real{n}": rng.normal(0, 100, rows).round(4) for n in range(8)}
    columns["real0"][rng.random(rows) < 0.05] = np.nan
    columns |= {f"count{n}": rng.integers(0, 10 ** (n + 1), rows) for n in range(6)}
    columns |= {f"kind{n}": rng.choice([f"category {k}" for k in range(3 + 5 * n)], rows) for n in range(5)}
    return pd.DataFrame({**columns, "label": rng.choice(["no", "yes"], rows)})


def csv(folder, table, sep=",", decimal="."):
    table.to_csv(path := folder / "table.csv", index=False, sep=sep, decimal=decimal)
    parse, convert = arrow_csv.ParseOptions(delimiter=sep), arrow_csv.ConvertOptions(decimal_point=decimal)
    return path, {
        "pandas": partial(pd.read_csv, path, sep=sep, decimal=decimal),
        "pyarrow": lambda: arrow_csv.read_csv(path, parse_options=parse, convert_options=convert).to_pandas(),
    }


def parquet(folder, table):
    table.to_parquet(path := folder / "table.parquet")
    return path, {"pandas": partial(pd.read_parquet, path)}


def excel(folder, table):
    table.to_excel(path := folder / "table.xlsx", index=False)
    return path, {"pandas": partial(pd.read_excel, path)}


def images(folder, count, size, shown, rng, packed=False):
    """JPEG files of `size`, read at `shown`. Pillow is called as torchvision's ImageFolder calls it."""
    for number in range(count):
        (inside := folder / "images" / f"class{number % 2}").mkdir(parents=True, exist_ok=True)
        blobs = Image.fromarray(rng.integers(0, 256, (size[1] // 8, size[0] // 8, 3), np.uint8))
        blobs.resize(size).save(inside / f"{number}.jpg", quality=85)

    def decoded(files):
        return np.stack([Image.open(file).convert("RGB").resize(shown, Image.Resampling.BILINEAR) for file in files])

    if not packed:
        return folder / "images", {"Pillow": lambda: decoded(sorted(folder.rglob("*.jpg")))}
    with tarfile.open(path := folder / "images.tar.gz", "w:gz") as archive:
        archive.add(folder / "images", "images")

    def unpacked():
        with tarfile.open(path) as archive:
            return decoded(io.BytesIO(archive.extractfile(item).read()) for item in archive if item.isfile())

    return path, {"Pillow": unpacked}


def cases(scale, rng):
    rows, few, tiles, photos = (round(count * scale) for count in (1_000_000, 10_000, 10_000, 100))
    wide = pd.DataFrame(rng.integers(0, 256, (few, 784))).add_prefix("pixel").assign(label=np.arange(few) % 10)
    large = mixed(rows, rng)
    return {
        "CSV, 1,000 × 20": partial(csv, table=large.head(1000)),
        f"CSV, {rows:,} × 20": partial(csv, table=large),
        f"CSV with decimal commas, {rows:,} × 20": partial(csv, table=large, sep=";", decimal=","),
        f"CSV, {few:,} × 785": partial(csv, table=wide),
        f"Parquet, {rows:,} × 20": partial(parquet, table=large),
        f"Excel, {few:,} × 20": partial(excel, table=large.head(few)),
        f"{tiles:,} JPEGs of 32 × 32": partial(images, count=tiles, size=(32, 32), shown=(32, 32), rng=rng),
        "The same in a .tar.gz": partial(images, count=tiles, size=(32, 32), shown=(32, 32), rng=rng, packed=True),
        f"{photos} JPEGs of 1,500 × 2,000": partial(images, count=photos, size=(2000, 1500), shown=(224, 168), rng=rng),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="A factor on the numbers of rows and images.")
    parser.add_argument("--turns", type=int, default=3, help="The median of so many measurements is shown.")
    parser.add_argument("--cpu", action="store_true", help="Measure CPU time, for a machine that is busy.")
    parser.add_argument("--only", default="", help="Run the cases whose names hold this text.")
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    print(f"{available_cores()} cores, {platform.machine()}; pandas {pd.__version__}\n")
    print("| Data | twinloop | Others |\n|---|---|---|")
    for name, write in cases(args.scale, np.random.default_rng(0)).items():
        if args.only not in name:
            continue
        with TemporaryDirectory() as folder:
            path, others = write(Path(folder))
            readers = {"twinloop": lambda path=path: load_dataset(DataSpec(path=path)).x, **others}
            if len({len(read()) for read in readers.values()}) > 1:
                raise SystemExit("The readers found different numbers of rows, so the times cannot be compared.")
            seconds = {reader: [] for reader in readers}
            for _ in range(args.turns):
                for reader, read in readers.items():
                    started = clock()
                    read()
                    seconds[reader].append(clock() - started)
        theirs = ", ".join(f"{reader} {median(seconds[reader]):.3f}" for reader in others)
        print(f"| {name} | {median(seconds['twinloop']):.3f} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
