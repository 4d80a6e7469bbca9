"""`export label-studio`: photos as tasks with our predictions, and the form to label them in."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..annotators.registry import DEFAULT_METHOD
from ..exports.label_studio import FORM, TASKS, Form
from ..exports.objects.label_studio import label_studio_files
from ..exports.objects.writing import ObjectExport
from ..exports.output_folder import new_folder, write_image
from ..folder import Folder, FolderLike
from ..folder.stored_photos import rows_by_id
from ..hub.access import open_dataset
from ..parallel.progress import bar
from ..schemas.errors import DatasetFactoryError
from ..schemas.guesses import Guesses
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.model_answers import fill_gaps
from ..schemas.result import Result
from .curation.naming import rows_named
from .curation.object_export import export_objects


@dataclass(frozen=True)
class LabelStudioExport(Result):
    """`predicted` of the `tasks` have a prediction, which comes from the configs `configs`."""

    path: Path
    tasks: int
    predicted: int
    configs: tuple[str, ...]

    def describe(self) -> str:
        return (
            f"Wrote {self.tasks:,} tasks to {self.path}, {self.predicted:,} of them with "
            f"predictions from {' and '.join(self.configs)}."
        )


def export_label_studio(
    path: FolderLike,
    out: str | Path,
    config: str | None = None,
    *,
    list_file: str | Path | None = None,
) -> LabelStudioExport | ObjectExport:
    """Write tasks with predictions for Label Studio.

    The new folder gets `images/`, `tasks.json` and `label-config.xml`. `relabel` reads the answers
    back from Label Studio's JSON export. In a dataset of objects, each object is a region.

    Args:
        path: A dataset folder or a Hub id, with images.
        out: A new or empty folder. For objects, a new `.json` file gets the tasks without photos.
        config: Its labels are the predictions. By default they are those of `default`, with
            `factored`'s in the gaps, so that accepting a prediction changes no given label.
        list_file: Export only the photos in this file, one id a line, as `suggest` prints them.

    Command (Share):
        dataset-factory export label-studio DIR OUT

    Example:
        >>> dataset_factory.export_label_studio("shoes", "tasks").tasks
        300
    """
    folder = open_dataset(path)
    if folder.manifest.of_objects:
        folder.manifest.require_fresh([config] if config else [], results=False)
        name = config or (DEFAULT_METHOD if DEFAULT_METHOD in folder.manifest.configs else DEFAULT)
        only = None if list_file is None else list(rows_named(folder, (), list_file))
        files_of = partial(label_studio_files, config=name)
        return export_objects(folder, name, out, files_of, FORM, only)
    if "image" not in folder.manifest.config(config or DEFAULT).columns:
        raise DatasetFactoryError(f"{path} has no images to label. `join` adds published photos.")
    labels, configs = _predictions(folder, config)
    if list_file is not None:
        labels = labels.take(np.isin(labels.ids, list(rows_named(folder, (), list_file))))
    form, out = Form(folder.manifest.vocabulary_of(configs[0])), Path(out).expanduser()
    with new_folder(out) as draft, bar("Exporting images", len(labels)) as advance:
        (draft / "images").mkdir()
        rows = rows_by_id(folder, configs[0], labels.ids, ["image", *folder.manifest.kept])
        tasks = []
        for task in _tasks(form, labels, rows, draft / "images", " + ".join(configs)):
            tasks.append(task)
            advance(1)
        (draft / TASKS).write_text(json.dumps(tasks, separators=(",", ":"), default=str), "ascii")
        (draft / FORM).write_bytes(form.xml())
    return LabelStudioExport(out, len(tasks), sum("predictions" in t for t in tasks), configs)


def _predictions(folder: Folder, config: str | None) -> tuple[Labels, tuple[str, ...]]:
    manifest = folder.manifest
    if config is not None:
        manifest.require_fresh([config], results=False)
        return folder.labels(config), (config,)
    given = folder.labels(DEFAULT)
    if DEFAULT_METHOD not in manifest.configs:
        return given, (DEFAULT,)
    guesses = Guesses.of(folder.labels(DEFAULT_METHOD), given)
    vocabulary = manifest.vocabulary_of(DEFAULT)
    filled = fill_gaps(given.attributes, guesses.labels, np.nan_to_num(guesses.scores), vocabulary)
    return replace(given, attributes=filled), (DEFAULT, DEFAULT_METHOD)


def _tasks(
    form: Form, labels: Labels, rows: Iterable[dict[str, Any]], images: Path, model: str
) -> Iterator[dict[str, Any]]:
    """`rows` are those of `labels`, in their order."""
    asked = form.asked
    for number, row in enumerate(rows):
        name, size = write_image(row, images, f"{number:06}")
        own = labels.take(np.array([number]))
        result = [*form.choices(own.attributes[0]), *form.points(own.locations, size)]
        data = {"image": f"/data/local-files/?d=images/{name}", "id": row["id"], "asked": asked}
        data = row | data  # with the kept columns
        prediction = {"model_version": model, "result": result}
        yield {"data": data, **({"predictions": [prediction]} if result else {})}
