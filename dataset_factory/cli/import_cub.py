"""The `import cub` command."""

from pathlib import Path
from typing import Annotated

import typer

import dataset_factory as api

from .app import import_app
from .info import print_info
from .options import Directory, Json, Seed, UnseenClasses, parse_groups


@import_app.command()
def cub(
    source: Annotated[Path, typer.Argument(help="CUB's .tgz or .zip, or its unpacked folder.")],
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
