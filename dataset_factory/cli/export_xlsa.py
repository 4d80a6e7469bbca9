"""The `export xlsa` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import dataset_factory as api

from .app import export_app
from .options import (
    Attributes,
    Backbone,
    ConfigName,
    Device,
    Json,
    Overwrite,
    Readable,
    Weights,
    without_json,
)
from .output import print_json, print_table


@export_app.command("xlsa")
def export_xlsa(
    path: Readable,
    out: Annotated[Path, Argument(help="The folder to write into.")],
    config: ConfigName = "default",
    attributes: Attributes = "all",
    backbone: Backbone = None,
    weights: Weights = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write res101.mat and att_splits.mat, which GZSL code reads."""
    result = api.export_xlsa(**without_json(locals()))
    if json:
        print_json(result)
    else:
        print_table(
            ["folder", "images", "classes", "attributes", "features"],
            [[out, result.rows, result.classes, result.attributes, result.features]],
        )
