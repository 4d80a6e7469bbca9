"""COCO's instance annotations: boxes, masks and keypoints."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..folder import Folder
from ..folder.run_lengths import encode_mask
from ..folder.true_objects import ObjectLabels
from .output_folder import Export, ExportedRow, export_splits, open_image

Json = dict[str, Any]
NO_CLASS = "unknown class"


def write_coco(folder: Folder, config: str, out: str | Path) -> Export:
    has = folder.manifest.config(config).columns
    rendered = "objects", "object_details", "locations", "mask"
    wanted = rendered if "objects" in has else ("bbox", "keypoints")
    return export_splits(
        folder,
        config,
        out,
        columns=[column for column in wanted if column in has],
        image_name="{number:06}",
        json_path="annotations/instances_{split}.json",
        describe=_Coco(folder, config),
    )


class _Coco:
    """Builds each split's JSON. Ids count from 1, and go on counting from one split to the next."""

    def __init__(self, folder: Folder, config: str) -> None:
        manifest = folder.manifest
        self._manifest, self._config = manifest, config
        # A row without a class has the label -1. Its box needs a category, which comes last.
        self._classes = (*manifest.class_names, NO_CLASS)
        tables = folder.batches(config, ["label"])
        self._any_unclassified = any(-1 in table["label"].to_numpy() for _, table in tables)
        self._rendered = "objects" in manifest.config(config).columns
        self._labels = ObjectLabels(manifest, config)
        self._category = {name: i for i, name in enumerate(manifest.vocabulary.names, 1)}
        self._image_ids, self._annotation_ids = count(1), count(1)

    def __call__(self, split: str, rows: Iterator[ExportedRow]) -> tuple[Json, int]:
        images, annotations = [], []
        for row in rows:
            images.append(image := self._image(row))
            annotations += [
                {"id": next(self._annotation_ids), "image_id": image["id"], "iscrowd": 0, **found}
                for found in (self._objects if self._rendered else self._subject)(row)
            ]
        info = {
            "description": f"{self._manifest.source.title}, config {self._config}, split {split}",
            "attribute_names": self._manifest.config(self._config).attributes,
        }
        content = {"info": info, "licenses": [], "categories": self._categories()}
        return {**content, "images": images, "annotations": annotations}, len(annotations)

    def _categories(self) -> list[Json]:
        vocabulary = self._manifest.vocabulary
        if self._rendered:
            return [
                {"id": self._category[a.name], "name": a.name, "supercategory": a.part}
                for a in vocabulary.attributes
            ]
        points = {"supercategory": "object", "keypoints": vocabulary.keypoints, "skeleton": []}
        found = [{"id": i, "name": n, **points} for i, n in enumerate(self._classes, 1)]
        return found if self._any_unclassified else found[:-1]

    def _image(self, row: ExportedRow) -> Json:
        return {
            **{name: row.values[name] for name in self._manifest.kept},
            "id": next(self._image_ids),
            "file_name": row.file_name,
            "width": row.size[0],
            "height": row.size[1],
            "row_id": row.values["id"],
            "class": (*self._manifest.class_names, None)[row.values["label"]],
            "attributes": row.values["attributes"],
        }

    def _objects(self, row: ExportedRow) -> Iterator[Json]:
        objects, mask = row.values["objects"], np.asfortranarray(open_image(row.values, "mask"))
        located = [found["attribute"] for found in row.values["locations"]]
        details = row.values.get("object_details")
        names = self._labels.lists(objects, located, details)
        for number, (found, (given, true)) in enumerate(zip(objects, names, strict=True), 1):
            if not true:  # a hidden part
                continue
            own = mask == number
            annotation = {
                "category_id": self._category[given[0]],
                "true_category_id": self._category[true[0]],
                "bbox": found["bbox"],
                "area": int(np.count_nonzero(own)),
                "segmentation": encode_mask(own),
                "attributes": {key: found[key] for key in ("color", "shape", "material", "size")},
            }
            if details:
                annotation["attributes"] |= {
                    k: details[number - 1][k] for k in ("pattern", "instance")
                }
                annotation["category_ids"] = [self._category[name] for name in given]
                annotation["true_category_ids"] = [self._category[name] for name in true]
            yield annotation

    def _subject(self, row: ExportedRow) -> Iterator[Json]:
        box, points = row.values["bbox"], row.values.get("keypoints", ())
        triples = [
            (round(p["x"] * row.size[0], 2), round(p["y"] * row.size[1], 2), 2)
            if p["visible"]
            else (0, 0, 0)
            for p in points
        ]
        yield {
            "category_id": row.values["label"] % len(self._classes) + 1,
            "bbox": box,
            "area": box[2] * box[3],
            "keypoints": [number for triple in triples for number in triple],
            "num_keypoints": sum(p["visible"] for p in points),
        }
