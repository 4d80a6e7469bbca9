"""The `label` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dataset_factory as api

from .app import app
from .options import Annotator, Device, Json, Overwrite, Weights, without_json
from .output import print_json, print_table


@app.command()
def label(
    path: Annotated[
        str, Argument(metavar="DIR", help="A dataset folder, a Hub id or an annotator's file.")
    ],
    images: Annotated[Path, Argument(help="A folder of images, or one image.")],
    out: Annotated[
        Path | None, Option(help="Write labels to a .csv file, or scores too to a .jsonl file.")
    ] = None,
    config: Annotator = None,
    method: Annotated[
        str | None,
        Option(help="The package.module:Class of an annotator that someone else fitted."),
    ] = None,
    overwrite: Overwrite = False,
    weights: Weights = None,
    text_model: Annotated[
        Path | None, Option(help="The text model's folder, if it was fitted on a local one.")
    ] = None,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Label new images with a saved annotator."""
    result = api.label(**without_json(locals()))
    if json:
        print_json({"method": result.method, "images": list(result.records())})
    elif out:
        counts = len(result.files), len(result.attributes)
        print_table(["file", "images", "attributes"], [[out, *counts]])
    else:
        rows = ([file, ", ".join(result.positives(i))] for i, file in enumerate(result.files))
        print_table(["image", "attributes"], rows)
