"""Image files of any size and mode, decoded into one array."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from twinloop.backend import available_cores
from twinloop.data.limits import check_size
from twinloop.errors import InputError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
"""Pillow knows more, and hands some of those to other programs."""
LONGEST_SIDE = 224
SAMPLE = 200

File = tuple[str, bytes | str]
"""A name for messages, and the content or its place on disk."""


def usual_size(files: Sequence[File]) -> tuple[int, int]:
    """The median height and width, shrunk in proportion to at most LONGEST_SIDE."""
    sizes = []
    for file in files[:: max(len(files) // SAMPLE, 1)]:
        with _opened(file) as image:
            sizes.append(image.size if _orientation(image) > 4 else image.size[::-1])
    median = np.quantile(sizes, 0.5, axis=0, method="lower")
    height, width = np.maximum(np.round(median * min(LONGEST_SIDE / median.max(), 1)), 1)
    return int(height), int(width)


def decode(files: Sequence[File], size: Sequence[int], color: bool | None = None) -> tuple[NDArray[np.uint8], int]:
    """(files, height, width, 3), and how many were resized. With no color in any, the last axis is left out."""
    height, width = size
    check_size(len(files) * height * width * 3, f"{len(files):,} images of {height} × {width}", "Lower `image_size`.")
    x = np.empty((len(files), height, width, 3), np.uint8)

    def fill(position: int) -> bool:
        with _opened(files[position]) as stored:
            orientation = _orientation(stored)
            wanted = (height, width) if orientation > 4 else (width, height)
            if differs := stored.size != wanted:
                # A JPEG decodes several times faster at a fraction of its size.
                stored.draft(None, (2 * wanted[0], 2 * wanted[1]))
            image = _flat(ImageOps.exif_transpose(stored) if orientation > 1 else stored)
            if image.size != (width, height):
                image = image.resize((width, height), Image.Resampling.BILINEAR)
            plane = np.frombuffer((image.convert("L") if color is False else image).tobytes(), np.uint8)
        x[position] = plane.reshape(height, width, -1)
        return differs

    # Threads pay only where the time goes to decoding, which Pillow does outside the interpreter's lock.
    first = files[0][1]
    is_large = (len(first) if isinstance(first, bytes) else Path(first).stat().st_size) > 20_000
    with ThreadPoolExecutor(min(available_cores(), 8)) as pool:
        positions = range(len(files))
        resized = sum(pool.map(fill, positions) if is_large else map(fill, positions))
    if color is None:
        color = any((image != image[..., :1]).any() for image in x)
    return (x if color else np.ascontiguousarray(x[..., 0])), resized


@contextmanager
def _opened(file: File) -> Iterator[Image.Image]:
    name, content = file
    try:
        with Image.open(io.BytesIO(content) if isinstance(content, bytes) else content, formats=FORMATS) as image:
            yield image
    except (OSError, ValueError, SyntaxError, KeyError, RuntimeError, Image.DecompressionBombError) as error:
        cause = "it is damaged, or no image" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"{name} cannot be read ({cause}). Mend or remove it.") from None


def _orientation(image: Image.Image) -> int:
    """1 is upright; from 5 on, height and width are swapped."""
    # A TIFF has no `exif` entry, and Pillow turns it by itself.
    found = image.getexif().get(ExifTags.Base.Orientation) if "exif" in image.info else 1
    return found if isinstance(found, int) and 1 <= found <= 8 else 1


def _flat(image: Image.Image) -> Image.Image:
    """8-bit gray or RGB. What is transparent becomes white, as a viewer shows it."""
    if image.mode.startswith("I"):
        # Pillow's own conversion clips at 255.
        return Image.fromarray((np.clip(np.asarray(image), 0, 65_535) >> 8).astype(np.uint8))
    if image.mode == "F":
        raise ValueError("its pixels are floats, which belong in an .npz file")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image if image.mode in ("L", "RGB") else image.convert("RGB")
