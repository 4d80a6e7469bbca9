"""`label`: a saved annotator labels a folder of new images."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..annotators.features.devices import check_device
from ..annotators.features.extraction import CHUNK, Extraction
from ..annotators.fitted import FittedAnnotator
from ..folder.annotated import ANNOTATOR_FILE, scored_config
from ..folder.features import ImageFile
from ..folder.spreadsheet import to_csv_bytes
from ..hub.access import open_dataset
from ..labelling.saved_models import saved_extractors
from ..parallel.progress import bar
from ..schemas.errors import DatasetFactoryError
from ..schemas.files import refuse_existing, write_atomically
from ..schemas.result import Result, text_table
from ..sources.images.files import check_images, images_by_id, read_image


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

    def as_json(self) -> object:
        return {"method": self.method, "images": list(self.records())}


def label(
    path: str | Path,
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
    """Label one image, or all below a folder, with a saved annotator.

    Args:
        path: A dataset folder, a Hub id, or an annotator's safetensors file.
        images: An image, or a folder of them.
        out: A .csv file for the labels, or a .jsonl file for scores and places too.
        config: The config whose annotator to use, if the dataset has several.
        method: The class of an annotator that someone else fitted with a method of their own.
        overwrite: Replace `out` if it exists.
        weights: The backbone's weights, if the annotator was fitted on a local file.
        text_model: The text model's folder, likewise.
        device: Where features are extracted: "auto", "cpu", "cuda", "cuda:N" or "mps".

    Command (Label):
        dataset-factory label DIR IMAGES

    Example:
        >>> result = dataset_factory.label("birds", "new-photos", "labels.csv")
        >>> result.positives(0)
        ['has_wing_color::black', 'has_crown_color::red']
    """
    target = None if out is None else _checked_target(Path(out).expanduser(), overwrite)
    labeller = FittedAnnotator.load(_annotator_file(path, config), method)
    extraction = Extraction(saved_extractors(labeller, weights, text_model, check_device(device)))
    files = images_by_id(Path(images).expanduser(), [target] if target else [])
    check_images(files)
    names, found = list(files), []
    with bar("Labelling", len(files)) as advance:
        for start in range(0, len(files), CHUNK):
            some = [ImageFile(n, read_image(files[n])) for n in names[start : start + CHUNK]]
            found.append(labeller.predict(extraction.features(some)))
            advance(len(some))
    scores, labels, peaks = zip(*found, strict=True)
    result = LabelResult(
        labeller.spec.method,
        labeller.spec.vocabulary.names,
        tuple(names),
        np.concatenate(labels),
        np.concatenate(scores),
        None if peaks[0] is None else np.concatenate(peaks),
    )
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


def _annotator_file(path: str | Path, config: str | None) -> Path:
    file = Path(path).expanduser()
    if file.is_file():
        return file
    folder = open_dataset(path)
    saved = [name for name, own in folder.manifest.configs.items() if ANNOTATOR_FILE in own.extras]
    if config is None and len(saved) == 1:
        config = saved[0]  # imported and simulated scores come with no annotator
    config = scored_config(folder.manifest, config)
    extras = folder.manifest.config(config).extras
    if ANNOTATOR_FILE not in extras:
        raise DatasetFactoryError(f"Config {config!r} has no annotator that can label images.")
    return folder.path(extras[ANNOTATOR_FILE])
