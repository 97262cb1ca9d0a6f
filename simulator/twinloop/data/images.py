"""A folder of images per class, on disk or in an archive."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from unicodedata import normalize

import numpy as np

from twinloop.data import archives, pixels
from twinloop.data.archives import Members
from twinloop.data.dataset import NO_CLASSES, Dataset
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError, brief

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".pbm", ".avif")
PARTS = [re.compile(rf"(?i)(.*[-_ ])?({word})([-_ ].*)?") for word in ("train(ing)?", "test(ing)?", "val(id(ation)?)?")]
"""Folders that stand for a part of the set, not for a class. A validation folder can stand in for the test one."""

Labeled = tuple[str, str, bytes | str]
"""An image's class, its name for messages, and its content."""


def read_images(paths: list[Path], spec: DataSpec) -> Dataset:
    name, notes = paths[0].name, list[str]()
    parts = [part for path in paths for part in _parts(image_files(path, notes), path.name, spec, notes)]
    if len(parts) > 2:
        raise InputError(f"{name} comes with its own test images. Remove `data.test`.")
    labels = [label for part in parts for label, _, _ in part]
    classes = sorted(set(labels), key=int if all(label.isdecimal() for label in labels) else None)
    files = [(where, content) for part in parts for _, where, content in part]
    size = spec.image_size or pixels.usual_size(files[: len(parts[0])])
    x, resized = pixels.decode(files, size)
    if resized:
        notes.append(f"{name}: {resized:,} of {len(x):,} images were resized to {size[0]} × {size[1]} (`image_size`).")
    y = np.array(list(map({label: position for position, label in enumerate(classes)}.get, labels)))
    return Dataset(name, x, y, tuple(classes), "folder", len(x) - len(parts[0]), notes=notes)


def image_files(path: Path, notes: list[str]) -> Members:
    found = archives.members(path)
    images = {parts: content for parts, content in found.items() if parts[-1].lower().endswith(SUFFIXES)}
    others = ["/".join(parts) for parts in found if parts not in images]
    if not images:
        holds = f"only {brief(others, 5)}" if others else "no files"
        raise InputError(f"{path.name} holds {holds}. Name a data file, or a folder or an archive of images.")
    if others:
        notes.append(f"{path.name}: passed over files that are not images of a known type: {brief(others, 3)}.")
    return images


def _parts(images: Members, name: str, spec: DataSpec, notes: list[str]) -> list[list[Labeled]]:
    """The training images and any test images."""
    if spec.label is False or (not spec.needs_label and len({parts[:-1] for parts in images}) == 1):
        return [[(NO_CLASSES[0], "/".join((name, *parts)), content) for parts, content in images.items()]]
    depth = _shared_depth(list(images))
    tops = sorted({parts[depth] for parts in images})
    kinds = [[top for top in tops if part.fullmatch(top)] for part in PARTS]
    if len(kinds[0]) != 1 or sorted(top for kind in kinds for top in kind) != tops:
        return [_labeled(images, depth, name)]
    used = [kind[0] for kind in kinds if kind][:2]
    notes.append(f"{name}: training on {', testing on '.join(f'{top}/' for top in used)}.")
    chosen = [{parts: content for parts, content in images.items() if parts[depth] == top} for top in used]
    return [_labeled(part, _shared_depth(list(part)), name) for part in chosen]


def _shared_depth(paths: Sequence[tuple[str, ...]]) -> int:
    """How many folders wrap all of these sorted paths, short of the last one."""
    depth, shortest = 0, min(map(len, paths))
    while depth < shortest - 2 and paths[0][depth] == paths[-1][depth]:
        depth += 1
    return depth


def _labeled(images: Members, depth: int, name: str) -> list[Labeled]:
    if loose := ["/".join(parts) for parts in images if len(parts) < depth + 2]:
        raise InputError(f"{name}: {brief(loose, 3)} must be in a folder that is named for the class.")
    if len({parts[depth] for parts in images}) == 1 and (deepest := max(map(len, images))) > depth + 2:
        return _labeled(images, min(depth + 1, deepest - 2), name)
    layouts = {
        frozenset(parts[depth + 1] for parts in group) for _, group in groupby(images, lambda parts: parts[depth])
    }
    if min(map(len, images)) > depth + 2 and len(shared := frozenset.intersection(*layouts)) > 1:
        raise InputError(
            f"{name}: each folder holds the folders {brief(sorted(shared), 3)}, so it is unclear which level names the "
            "class. Name a folder whose own folders are the classes, and any test images in `data.test`."
        )
    return [(normalize("NFC", parts[depth]), "/".join((name, *parts)), content) for parts, content in images.items()]
