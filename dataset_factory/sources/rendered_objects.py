"""The bricks of a rendered dataset as objects, with their masks and exact answers."""

import io
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from ..folder import Folder
from ..folder.run_lengths import encode_mask
from ..folder.transaction import require_vacant
from ..parallel.progress import bar, note
from ..schemas.errors import DatasetFactoryError, counted
from ..schemas.manifest import DEFAULT, Provenance
from ..schemas.objects import Object, Objects, Photo
from .alpha_clevr.design import OBJECTS_KIND
from .labels.reading import read_answers
from .new_objects import write_objects
from .vocabulary.reading import as_vocabulary

#: What may be asked of a brick. A property that all bricks share is left out.
_QUESTIONS = ("color", "shape", "material", "size", "pattern")


def write_rendered(root: Path, rendered: Folder, provenance: Provenance) -> Folder:
    """Write a dataset with a row for each brick, or part of a figure, that can be seen.

    The answers come from the scenes, so noise and edits in `rendered` don't change them.
    """
    require_vacant(root)
    columns = rendered.manifest.config(DEFAULT).columns
    if not {"image", "objects", "mask"} <= set(columns):
        raise DatasetFactoryError(
            f"{rendered.root} has no rendered images with their objects. `generate` makes those."
        )
    wanted = [c for c in ("id", "image", "mask", "objects", "object_details") if c in columns]
    photos: list[Photo] = []
    objects, answers, bricks = [], [], 0
    root.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".dataset-factory-", dir=root.parent) as home:
        with bar("Reading scenes", rendered.manifest.row_count) as advance:
            for split, table in rendered.batches(DEFAULT, wanted):
                for row in table.to_pylist():
                    with Image.open(io.BytesIO(row["image"]["bytes"])) as image:
                        name = f"{len(photos):06}.{str(image.format).lower()}"
                        photos.append(Photo(name, image.size, split, {"rendered_as": row["id"]}))
                    Path(home, name).write_bytes(row["image"]["bytes"])
                    for one, answer in _visible(row, name):
                        objects.append(one)
                        answers.append(answer)
                    bricks += len(row["objects"])
                advance(len(table))
        if hidden := bricks - len(objects):
            note(f"Left out {counted(hidden, 'object')} that others hide.")
        frame = pd.DataFrame(answers)
        frame = frame[[name for name in frame if frame[name].nunique() > 1] or ["shape"]]
        words = as_vocabulary({"questions": {name: sorted(set(frame[name])) for name in frame}})
        source = rendered.manifest.source.replace(
            title=f"The objects of {rendered.manifest.source.title}",
            description="Each row is one object of a rendered scene.",
            kind=OBJECTS_KIND,
            settings={},
            scored_splits=("test_seen",),
        )
        found, given = Objects(photos, objects), read_answers(frame, words)
        return write_objects(root, found, Path(home), given, source, provenance)


def _visible(row: dict[str, Any], photo: str) -> Iterator[tuple[Object, dict[str, str]]]:
    instances = np.asarray(Image.open(io.BytesIO(row["mask"]["bytes"])))
    details = row.get("object_details") or [{"attributes": True}] * len(row["objects"])
    for number, (brick, detail) in enumerate(zip(row["objects"], details, strict=True)):
        if detail["attributes"] and brick["visible_pixels"]:
            mask, facts = encode_mask(instances == number + 1), brick | detail
            one = Object(f"{row['id']}-{number}", photo, tuple(brick["bbox"]), mask=mask)
            yield one, {name: facts[name] for name in _QUESTIONS if name in facts}
