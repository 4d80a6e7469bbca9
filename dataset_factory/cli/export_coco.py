"""The `export coco` command."""

from typing import TYPE_CHECKING

import dataset_factory as api

from .app import export_app
from .options import ConfigName, Json, NewFolder, Readable
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..exports.output_folder import Export


@export_app.command()
def coco(
    path: Readable, out: NewFolder, config: ConfigName = "default", json: Json = False
) -> None:
    """Write images, boxes and masks in COCO's format."""
    print_export(api.export_coco(path, out, config=config), json)


def print_export(result: "Export", json: bool) -> None:
    if json:
        print_json(result)
    else:
        rows = [[split, s.images, s.objects, s.file] for split, s in result.splits.items()]
        print_table(["split", "images", "objects", "file"], rows)
