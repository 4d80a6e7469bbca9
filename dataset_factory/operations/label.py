"""`label`: a saved annotator labels a folder of new images."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..annotators.features.backbone import Backbone
from ..annotators.labeller import Labeller, Recipe
from ..folder.annotated import ANNOTATOR_FILE, scored_config
from ..folder.spreadsheet import to_csv_bytes
from ..hub.access import open_dataset
from ..parallel.progress import bar
from ..parallel.threads import thread_map
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.files import refuse_existing, write_atomically
from ..sources.images.files import decode, find_images
from .annotation.extraction import CHUNK, Extraction, ImageFile
from .annotation.job import extractors_of


@dataclass(frozen=True)
class LabelResult:
    """N `files`, relative to the folder, with `labels` and `scores` (N, A) and `peaks` (N, A, 2).

    Peaks are x and y from 0 to 1, in the image as turned by its EXIF orientation.
    """

    method: str
    attributes: tuple[str, ...]
    files: tuple[str, ...]
    labels: np.ndarray
    scores: np.ndarray
    peaks: np.ndarray

    def positives(self, row: int) -> list[str]:
        return [self.attributes[i] for i in np.flatnonzero(self.labels[row])]

    def records(self) -> Iterator[dict[str, Any]]:
        """Per image, as plain data: its positive attributes, their places, and all scores."""
        for row, file in enumerate(self.files):
            scores, peaks = (
                x[row].astype(float).round(6).tolist() for x in (self.scores, self.peaks)
            )
            yield {
                "file": file,
                "attributes": self.positives(row),
                "locations": [
                    {"attribute": self.attributes[i], "x": peaks[i][0], "y": peaks[i][1]}
                    for i in np.flatnonzero(self.labels[row])
                ],
                "scores": dict(zip(self.attributes, scores, strict=True)),
            }


def label(
    path: str | Path,
    images: str | Path,
    out: str | Path | None = None,
    *,
    config: str | None = None,
    overwrite: bool = False,
    weights: str | Path | None = None,
    device: str = "auto",
) -> LabelResult:
    """Label one image, or all below a folder, with a config's annotator or an annotator's file.

    `out` is a .csv file for the binary labels, or a .jsonl file for scores and places too.
    `weights` is needed where the annotator was fitted on a backbone from a local file.
    """
    target = None if out is None else _checked_target(Path(out).expanduser(), overwrite)
    labeller = Labeller.load(_annotator_file(path, config))
    recipe = labeller.recipe
    extraction = Extraction(extractors_of(recipe.method, _backbone(recipe, weights, device)))
    files = _readable_images(Path(images).expanduser())
    names, found = list(files), []
    with bar("Labelling", len(files)) as advance:
        for start in range(0, len(files), CHUNK):
            some = [ImageFile(n, files[n].read_bytes()) for n in names[start : start + CHUNK]]
            found.append(labeller.predict(extraction.features(some)))
            advance(len(some))
    scores, labels, peaks = map(np.concatenate, zip(*found, strict=True))
    result = LabelResult(
        recipe.method, recipe.vocabulary.names, tuple(names), labels, scores, peaks
    )
    if target is not None:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, _WRITERS[target.suffix.lower()](result))
    return result


def _as_csv(result: LabelResult) -> bytes:
    rows = ([file, *row.tolist()] for file, row in zip(result.files, result.labels, strict=True))
    return to_csv_bytes(["file", *result.attributes], rows)


def _as_json_lines(result: LabelResult) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in result.records()).encode()


_WRITERS = {".csv": _as_csv, ".jsonl": _as_json_lines}


def _checked_target(out: Path, overwrite: bool) -> Path:
    if out.suffix.lower() not in _WRITERS:
        raise DatasetFactoryError(f"--out must be a .csv or a .jsonl file, not {out.name!r}.")
    refuse_existing(out, overwrite)
    return out


def _annotator_file(path: str | Path, config: str | None) -> Path:
    file = Path(path).expanduser()
    if file.is_file():
        return file
    folder = open_dataset(path)
    config = scored_config(folder.manifest, config)
    extras = folder.manifest.config(config).extras
    if ANNOTATOR_FILE not in extras:
        raise DatasetFactoryError(f"Config {config!r} has no annotator that can label images.")
    return folder.path(extras[ANNOTATOR_FILE])


def _backbone(recipe: Recipe, weights: str | Path | None, device: str) -> Backbone:
    """The backbone that the annotator was fitted on. Detectors are useless on any other."""
    if weights is None:
        found = Backbone(recipe.backbone, device=device, precision=recipe.precision)
    else:
        found = Backbone.find(recipe.backbone, weights, device, recipe.precision)
    if recipe.weights_sha256 not in (None, found.digest):
        raise DatasetFactoryError(
            f"This annotator was fitted on {recipe.backbone} with local weights of SHA-256 "
            f"{recipe.weights_sha256}. Give that file with --weights."
        )
    return found


def _readable_images(images: Path) -> dict[str, Path]:
    """Files by name. Damaged ones are named now, and not after hours of work."""
    root, paths = (images.parent, [images]) if images.is_file() else (images, find_images(images))
    if not paths:
        raise DatasetFactoryError(f"There are no images in {images}.")
    files = {_printable(path.relative_to(root)): path for path in paths}
    problems = list(filter(None, thread_map(_problem, files.items())))
    if problems:
        raise DatasetFactoryError(f"Replace or remove these files: {listing(problems)}")
    return files


def _printable(path: Path) -> str:
    return path.as_posix().encode("utf-8", "backslashreplace").decode()


def _problem(file: tuple[str, Path]) -> str | None:
    try:
        decode(file[1].read_bytes(), file[0])
    except DatasetFactoryError as error:
        return str(error)
    return None
