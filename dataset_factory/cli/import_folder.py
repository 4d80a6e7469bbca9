"""The `import folder` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import dataset_factory as api

from .app import import_app
from .info import print_info
from .options import Directory, Json, Seed, UnseenClasses, without_json


@import_app.command()
def folder(
    source: Annotated[Path, typer.Argument(help="The folder of images.")],
    path: Directory,
    labels: Annotated[
        Path, typer.Option(metavar="FILE", help="CSV, TSV or JSON Lines, wide or long.")
    ],
    locations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of image, attribute or part, x, y.")
    ] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The adjectives and parts.")
    ] = None,
    unseen_classes: UnseenClasses = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column that is no attribute.")
    ] = None,
    unlisted: Annotated[
        Literal["absent", "unknown"] | None,
        typer.Option(help="What an empty or unlisted label means.  [default: unknown]"),
    ] = None,
    minus_one: Annotated[
        Literal["absent", "unknown"] | None,
        typer.Option(help="What a label of -1 means.  [default: unknown]"),
    ] = None,
    title: Annotated[str, typer.Option(help="The card's title.")] = "Attribute-labelled images",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Import your own images and labels."""
    options = without_json(locals())
    options["ignore"] = ignore or ()
    print_info(api.import_folder(**options), json)
