"""The scene files that CLEVR's question generator reads."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..folder import Folder
from ..render.scene.description import Brick, Scene
from ..render.scene.files import restore
from ..schemas.manifest import Manifest
from .output_folder import Export, ExportedRow, export_splits

#: How far one object must lie beyond another to count as left of it, say. CLEVR's value.
MARGIN = 0.2


def write_clevr(folder: Folder, config: str, out: str | Path) -> Export:
    restore({name: folder.path(f).read_bytes() for name, f in folder.manifest.source_files.items()})
    return export_splits(
        folder,
        config,
        out,
        columns=["scene"],
        image_name="CLEVR_{split}_{number:06}",
        json_path="scenes/CLEVR_{split}_scenes.json",
        describe=partial(_describe, folder.manifest, config),
    )


def _describe(
    manifest: Manifest, config: str, split: str, rows: Iterator[ExportedRow]
) -> tuple[dict[str, Any], int]:
    scenes = [
        {
            "split": split,
            **{name: row.values[name] for name in manifest.kept},
            "image_index": row.number,
            "image_filename": row.file_name,
            **_geometry(Scene.from_json(row.values["scene"])),
            "row_id": row.values["id"],
            "class": manifest.classes[row.values["label"]].name,
            "attributes": row.values["attributes"],
        }
        for row in rows
    ]
    info = {
        "split": split,
        "version": "1.0",
        "license": manifest.license,
        "attribute_names": manifest.config(config).attributes,
    }
    return {"info": info, "scenes": scenes}, sum(len(scene["objects"]) for scene in scenes)


def _geometry(scene: Scene) -> dict[str, Any]:
    """`relationships["left"][i]` lists the objects left of object i, as the camera sees them."""
    centres = np.array([brick.centre for brick in scene.bricks])
    front = np.array([*scene.camera[:2], 0]) / math.hypot(*scene.camera[:2])
    right = np.array([-front[1], front[0], 0])
    level = {"behind": -front, "front": front, "left": -right, "right": right}
    offsets = centres[None] - centres[:, None]
    return {
        "objects": list(map(_object, scene.bricks, scene.project(centres).tolist())),
        "directions": {
            **{name: direction.tolist() for name, direction in level.items()},
            "above": [0.0, 0.0, 1.0],
            "below": [0.0, 0.0, -1.0],
        },
        "relationships": {
            name: [np.flatnonzero(beyond).tolist() for beyond in offsets @ direction > MARGIN]
            for name, direction in level.items()
        },
    }


def _object(brick: Brick, projected: list[float]) -> dict[str, Any]:
    x, y, depth = projected
    return {
        "color": brick.color,
        "shape": brick.shape,
        "material": brick.material,
        "size": brick.size,
        **({"pattern": brick.pattern} if brick.marks else {}),
        "3d_coords": brick.centre,
        "rotation": math.degrees(brick.rotation) % 360,
        "pixel_coords": [round(x), round(y), depth],
    }
