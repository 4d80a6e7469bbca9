"""The `import cub` and `import folder` commands."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import dataset_factory as api

from .app import import_app
from .inspecting import print_info
from .options import (
    Directory,
    Json,
    Seed,
    parse_groups,
    without_json,
)

UnseenClasses = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The unseen classes, one name a line.")
]


@import_app.command()
def cub(
    source: Annotated[Path, typer.Argument(help="CUB_200_2011.tgz or its unpacked folder.")],
    path: Directory,
    splits: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The published att_splits.mat.")
    ] = None,
    unseen_classes: UnseenClasses = None,
    seen_groups: Annotated[
        str, typer.Option(help="The groups of attributes, of 15, that annotators may train on.")
    ] = "1,2",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Import CUB-200-2011, whole or a subset."""
    groups = parse_groups(seen_groups)
    result = api.import_cub(
        source, path, splits=splits, unseen_classes=unseen_classes, seen_groups=groups, seed=seed
    )
    print_info(result, json)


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
