"""The `label` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dataset_factory as api

from .app import app
from .options import Annotator, Device, Json, Overwrite, Weights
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
    overwrite: Overwrite = False,
    weights: Weights = None,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Label new images with a saved annotator."""
    result = api.label(
        path, images, out, config=config, overwrite=overwrite, weights=weights, device=device
    )
    if json:
        print_json({"method": result.method, "images": list(result.records())})
    elif out:
        counts = len(result.files), len(result.attributes)
        print_table(["file", "images", "attributes"], [[out, *counts]])
    else:
        rows = ([file, ", ".join(result.positives(i))] for i, file in enumerate(result.files))
        print_table(["image", "attributes"], rows)
