"""What a run keeps of single points: a verdict for each, a sample of the u-d plane, and the flagged images."""

import io
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twinloop.arrays import Bools
from twinloop.methods.u3dal.judge import Judge, Reading
from twinloop.methods.u3dal.models import as_images
from twinloop.methods.u3dal.points import Points
from twinloop.methods.u3dal.policy import QUADRANTS
from twinloop.methods.u3dal.scoring import Exam, ranked
from twinloop.streams import stream

PLANE_POINTS = 2000
GALLERY_IMAGES = 16
THUMBNAIL = (64, 64)


def verdicts(judge: Judge, reading: Reading, flagged: dict[str, Bools]) -> dict[str, Any]:
    """Columns for a file. `score` and `flagged` are the first method's."""
    first, *others = flagged
    return {
        "prediction": np.array(judge.classes)[reading["prediction"]],
        **{name: reading[name].round(6) for name in ("confidence", "uncertainty", "diversity")},
        "quadrant": np.array(QUADRANTS)[
            judge.policy.thresholds.quadrants(reading["uncertainty"], reading["diversity"])
        ],
        "score": reading[first].round(6),
        "flagged": flagged[first],
        **{f"flagged_by_{method}": flagged[method] for method in others},
    }


def plane(exam: Exam) -> dict[str, list[Any]]:
    sample = stream(exam.config.seed, "plane").permutation(len(exam.y))[:PLANE_POINTS]
    columns = {name: exam.reading[name].round(3) for name in ("uncertainty", "diversity")}
    columns |= {"wrong": exam.wrong, "anomaly": exam.anomalous}
    return {name: values[sample].tolist() for name, values in columns.items()}


def gallery(exam: Exam, test: Points, classes: Sequence[str]) -> dict[str, list[dict[str, str]]]:
    """The highest-scoring flags of the first method and of `u3dal`, right or wrong."""
    if (images := as_images(test.x)) is None:
        return {}
    low, high = float(images.min()), float(images.max())
    shown = {}
    for method in dict.fromkeys([exam.config.methods[0], *{"u3dal"} & set(exam.config.methods)]):
        order = ranked(exam.reading[method], exam.config.seed)
        shown[method] = [
            {
                "png": _png((images[at].astype(float) - low) / (high - low or 1)),
                "label": classes[exam.y[at]],
                "prediction": classes[exam.reading["prediction"][at]],
            }
            for at in order[exam.flagged[method][order]][:GALLERY_IMAGES]
        ]
    return shown


def _png(pixels: NDArray[Any]) -> str:
    from PIL import Image

    image = Image.fromarray(
        (255 * (pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0])).round().astype(np.uint8)
    )
    image.thumbnail(THUMBNAIL)
    image.save(file := io.BytesIO(), "png")
    return b64encode(file.getvalue()).decode()
