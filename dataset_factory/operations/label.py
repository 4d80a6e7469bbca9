"""`label`: a saved annotator labels a folder of new images."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..folder import FolderLike
from ..folder.spreadsheet import to_csv_bytes
from ..labelling.given_images import GivenImages
from ..labelling.labeller import Labeller
from ..schemas.errors import DatasetFactoryError
from ..schemas.files import refuse_existing, write_atomically
from ..schemas.result import Result, text_table
from ..sources.images.files import check_images, images_by_id


@dataclass(frozen=True)
class LabelResult(Result):
    """N `files`, relative to the folder, with `labels` and `scores` (N, A) and `peaks` (N, A, 2).

    A label is -1 where the annotator has no evidence. Peaks are x and y from 0 to 1, in the image
    as turned by its EXIF orientation, or None if the method doesn't say where.
    """

    method: str
    attributes: tuple[str, ...]
    files: tuple[str, ...]
    labels: np.ndarray
    scores: np.ndarray
    peaks: np.ndarray | None

    def positives(self, row: int) -> list[str]:
        """The attributes that image number `row` has."""
        return [self.attributes[i] for i in np.flatnonzero(self.labels[row] == 1)]

    def records(self) -> Iterator[dict[str, Any]]:
        """Per image, as plain data: its positive and unknown attributes, places, and scores."""
        for row, file in enumerate(self.files):
            found = self.positives(row)
            places = [] if self.peaks is None else _plain(self.peaks[row, self.labels[row] == 1])
            yield {
                "file": file,
                "attributes": found,
                "unknown": [self.attributes[i] for i in np.flatnonzero(self.labels[row] < 0)],
                "locations": [
                    {"attribute": name, "x": x, "y": y}
                    for name, (x, y) in zip(found, places, strict=False)
                ],
                "scores": dict(zip(self.attributes, _plain(self.scores[row]), strict=True)),
            }

    def describe(self, out: str | None = None) -> str:
        if out:
            counts = len(self.files), len(self.attributes)
            return text_table(["file", "images", "attributes"], [[out, *counts]])
        rows = ([file, ", ".join(self.positives(i))] for i, file in enumerate(self.files))
        return text_table(["image", "attributes"], rows)

    def table_rows(self) -> object:
        """1, 0 or -1 for each attribute, by file."""
        rows = (dict(zip(self.attributes, row, strict=True)) for row in self.labels.tolist())
        return dict(zip(self.files, rows, strict=True))

    def as_json(self) -> object:
        return {"method": self.method, "images": list(self.records())}


def label(
    path: FolderLike,
    images: str | Path,
    out: str | Path | None = None,
    *,
    config: str | None = None,
    method: str | type | None = None,
    overwrite: bool = False,
    weights: str | Path | None = None,
    text_model: str | Path | None = None,
    device: str = "auto",
) -> LabelResult:
    """Label new photos with a saved annotator.

    Args:
        path: A dataset folder, a Hub id, or an annotator's safetensors file.
        images: An image, or a folder of them.
        out: A .csv file for the labels, or a .jsonl file for scores and places too.
        config: The config whose annotator to use, if the dataset has several.
        method: The class of an annotator that someone else fitted with a method of their own.
        overwrite: Replace `out` if it exists.
        weights: The backbone's weights, if the annotator was fitted on a local file.
        text_model: The text model's folder, if the annotator was fitted on a local one.
        device: Where features are extracted: "auto", "cpu", "cuda", "cuda:N" or "mps".

    Command (Label):
        dataset-factory label DIR IMAGES

    Example:
        >>> result = dataset_factory.label("birds", "new-photos", "labels.csv")
        >>> result.positives(0)
        ['has_wing_color::black', 'has_crown_color::red']
    """
    target = None if out is None else _checked_target(Path(out).expanduser(), overwrite)
    files = images_by_id(Path(images).expanduser(), [target] if target else [])
    labeller = Labeller.load(
        path, config, method=method, weights=weights, text_model=text_model, device=device
    )
    check_images(files)
    scores, labels, peaks = labeller.run(GivenImages.of(files))
    spec = labeller.fitted.spec
    result = LabelResult(spec.method, spec.vocabulary.names, tuple(files), labels, scores, peaks)
    if target is not None:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, _WRITERS[target.suffix.lower()](result))
    return result


def _plain(values: np.ndarray) -> list[Any]:
    return values.astype(float).round(6).tolist()


def _as_csv(result: LabelResult) -> bytes:
    """An unknown label is an empty cell: beside 1s, other programs write -1 for absent."""
    cells = np.where(result.labels < 0, "", result.labels.astype(str)).tolist()
    rows = ([file, *row] for file, row in zip(result.files, cells, strict=True))
    return to_csv_bytes(["file", *result.attributes], rows)


def _as_json_lines(result: LabelResult) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in result.records()).encode()


_WRITERS = {".csv": _as_csv, ".jsonl": _as_json_lines}


def _checked_target(out: Path, overwrite: bool) -> Path:
    if out.suffix.lower() not in _WRITERS or out.is_dir():
        raise DatasetFactoryError(f"`out` must be a .csv or a .jsonl file, not {out.name!r}.")
    refuse_existing(out, overwrite)
    return out
