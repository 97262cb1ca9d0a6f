import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from twinloop import InputError
from twinloop.data import named
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 4, 5, 3), np.uint8)


def save(image, path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


def write(folder, pixels=PIXELS):
    for number, image in enumerate(pixels):
        save(Image.fromarray(image), f"{folder}/{'cat' if number < len(pixels) / 2 else 'dog'}/{number}.png")


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_a_folder_per_class_among_junk(packing):
    write("set/photos")
    for junk in ("photos/.DS_Store", "photos/cat/._0.png", "photos/dog/Thumbs.db", "__MACOSX/a/b.png", "README.txt"):
        (path := Path("set", junk)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("junk")
    dataset = load_dataset(DataSpec(path=shutil.make_archive("set", packing, "set") if packing else "set"))
    assert np.array_equal(dataset.x, PIXELS)
    assert (dataset.x.dtype, dataset.classes, dataset.y.tolist()) == (np.uint8, ("cat", "dog"), [0, 0, 0, 1, 1, 1])
    assert dataset.notes[0].endswith("of a known type: README.txt.")


def test_train_and_test_as_folders_as_archives_and_by_name():
    write("set/train")
    write("set/test", PIXELS[:2])
    (home := named.folder() / "pets").mkdir(parents=True)
    for part in ("train", "test"):
        shutil.make_archive(home / part, "gztar", "set", part)
    for spec in (DataSpec(path="set"), DataSpec(path="set/train", test="set/test"), DataSpec(name="pets")):
        dataset = load_dataset(spec)
        assert (dataset.test_rows, dataset.y[-2:].tolist()) == (2, [0, 1])
        assert np.array_equal(dataset.x, np.concatenate([PIXELS, PIXELS[:2]]))


def test_parts_of_a_set_are_never_taken_for_classes():
    for part in ("seg_Training", "seg_valid"):
        write(f"set/{part}")
    dataset = load_dataset(DataSpec(path="set"))
    assert (dataset.classes, dataset.test_rows) == (("cat", "dog"), 6)
    Path("set/seg_valid").rename("set/2026")
    with pytest.raises(InputError, match="unclear which level names the class"):
        load_dataset(DataSpec(path="set"))


def test_modes_sizes_and_rotation():
    write("set")
    turned = Image.Exif()
    turned[0x0112] = 6
    upright = Image.fromarray(PIXELS[0])
    save(upright.rotate(90, expand=True), "set/odd/0.png", exif=turned)
    save(upright.rotate(90, expand=True), "set/odd/1.tiff", exif=turned)
    save(Image.new("RGBA", (5, 4), (0, 0, 0, 0)), "set/odd/2.png")
    save(Image.fromarray(np.full((4, 5), 0x8000, np.uint16)), "set/odd/3.png")
    save(Image.new("RGB", (50, 9), (10, 20, 30)).quantize(), "set/odd/4.GIF")
    save(Image.new("CMYK", (90, 70), (255, 0, 0, 0)), "set/odd/5.jpg")
    dataset = load_dataset(DataSpec(path="set"))
    assert np.array_equal(dataset.x[6:8], PIXELS[[0, 0]])
    assert dataset.x[8:, 2, 2].tolist() == [[255, 255, 255], [128, 128, 128], [10, 20, 30], [0, 255, 255]]
    assert "2 of 12 images were resized to 4 × 5" in dataset.notes[0]
    assert load_dataset(DataSpec(path="set", image_size=[3, 7])).x.shape == (12, 3, 7, 3)


def test_gray_images_have_no_color_axis_and_large_ones_shrink():
    write("gray", PIXELS[..., 0])
    assert np.array_equal(load_dataset(DataSpec(path="gray")).x, PIXELS[..., 0])
    write("large", np.random.default_rng(0).integers(0, 256, (2, 100, 448), np.uint8))
    assert load_dataset(DataSpec(path="large")).x.shape == (2, 50, 224)


def test_a_bad_image_is_named():
    write("set")
    Path("set/dog/5.png").write_bytes(Path("set/dog/5.png").read_bytes()[:60])
    with pytest.raises(InputError, match=r"set/dog/5\.png cannot be read"):
        load_dataset(DataSpec(path="set"))
    Path("set/dog/5.png").rename("set/loose.png")
    with pytest.raises(InputError, match=r"loose\.png must be in a folder"):
        load_dataset(DataSpec(path="set"))
