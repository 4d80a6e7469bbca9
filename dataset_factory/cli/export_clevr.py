"""The `export clevr` command."""

from typing import TYPE_CHECKING

import dataset_factory as api

from .app import export_app
from .export_coco import print_export
from .options import ConfigName, Json, NewFolder, Readable

if TYPE_CHECKING:
    pass


@export_app.command()
def clevr(
    path: Readable, out: NewFolder, config: ConfigName = "default", json: Json = False
) -> None:
    """Write images and CLEVR's scene files, with relationships."""
    print_export(api.export_clevr(path, out, config=config), json)
