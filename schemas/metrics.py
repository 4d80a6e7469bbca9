"""Each measure's key in results, and the title under which it is shown."""

from collections.abc import Iterable, Mapping
from typing import Any

ATTRIBUTE_MEASURES = {
    "auroc": "AUROC",
    "ap": "AP",
    "ap50": "AP@50",
    "la": "LA",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
}
#: The means of those measures over attributes, in the same order.
ATTRIBUTE_MEANS = {
    "mauroc": "mAUROC",
    "map": "mAP",
    "map50": "mAP@50",
    "mla": "mLA",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
}
#: The means that summaries show.
QUALITY = {key: ATTRIBUTE_MEANS[key] for key in ("mauroc", "map", "map50", "mla", "f1")}
GZSL_FIGURES = {
    "zsl": "ZSL",
    "seen": "S",
    "unseen": "U",
    "harmonic": "H",
    "calibrated_harmonic": "calibrated H",
    "ausuc": "AUSUC",
}
#: With one attribute an image, even a model that gets four images in five wrong passes this.
SATURATED_AUROC = 0.95


def quality_order(results: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """`QUALITY`, with mAP and F1 first if the mAUROC of all `results` is too near 1 to tell."""
    areas = [found["mauroc"] for found in results if found.get("mauroc") is not None]
    if areas and min(areas) >= SATURATED_AUROC:
        return {"map": QUALITY["map"], "f1": QUALITY["f1"]} | QUALITY
    return QUALITY
