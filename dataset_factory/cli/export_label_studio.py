"""The `export label-studio` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import dataset_factory as api

from .app import export_app
from .options import Json, NewFolder, Readable
from .output import print_json


@export_app.command()
def label_studio(
    path: Readable,
    out: NewFolder,
    config: Annotated[
        str | None,
        Option(help="The predictions.  [default: the given labels, with factored's in the gaps]"),
    ] = None,
    list_file: Annotated[
        Path | None, Option("--list", metavar="FILE", help="Only these photos, one id a line.")
    ] = None,
    json: Json = False,
) -> None:
    """Write tasks with predictions, and a labelling config, for Label Studio."""
    result = api.export_label_studio(path, out, config, list_file=list_file)
    if json:
        print_json(result)
    else:
        print(
            f"Wrote {result.tasks:,} tasks to {result.path}, {result.predicted:,} of them with "
            f"predictions from {' and '.join(result.configs)}."
        )
