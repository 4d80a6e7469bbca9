"""The `import xlsa` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dataset_factory as api

from .app import import_app
from .info import print_info
from .options import Directory, Json, Seed, without_json


@import_app.command("xlsa")
def import_xlsa(
    source: Annotated[Path, Argument(help="The folder with res101.mat and att_splits.mat.")],
    path: Directory,
    features: Annotated[
        Path | None, Option(metavar="FILE", help="Another file in place of res101.mat.")
    ] = None,
    splits: Annotated[
        Path | None, Option(metavar="FILE", help="Another file in place of att_splits.mat.")
    ] = None,
    attribute_names: Annotated[
        Path | None, Option(metavar="FILE", help="The attributes' names, one a line.")
    ] = None,
    unseen_classes: Annotated[
        str | None,
        Option(metavar="FILE|sun10", help="Split anew, with these unseen classes, one a line."),
    ] = None,
    title: Annotated[str, Option(help="The card's title.")] = "Image features in the xlsa17 layout",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Import a benchmark's features, signatures and splits."""
    print_info(api.import_xlsa(**without_json(locals())), json)
