"""The `import folder` command."""

from pathlib import Path
from typing import Annotated

import typer

import dataset_factory as api

from . import label_options as given
from .app import import_app
from .info import print_info
from .options import Directory, Json, Seed, UnseenClasses, without_json


@import_app.command()
def folder(
    source: Annotated[Path, typer.Argument(help="The folder of images.")],
    path: Directory,
    labels: given.LabelFiles = None,
    locations: given.LocationFiles = None,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The attributes, and their groups.")
    ] = None,
    unseen_classes: UnseenClasses = None,
    labels_from_folders: given.LabelsFromFolders = False,
    all_images: given.AllImages = False,
    skip_missing: given.SkipMissing = False,
    image_column: given.ImageColumn = None,
    class_column: given.ClassColumn = None,
    ignore: given.Ignore = None,
    categorical: given.Categorical = None,
    tag_separator: given.TagSeparator = None,
    unlisted: given.Unlisted = None,
    minus_one: given.MinusOne = None,
    coordinates: given.Coordinates = None,
    encoding: given.Encoding = None,
    title: Annotated[str, typer.Option(help="The card's title.")] = "Attribute-labelled images",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Import your own images and labels."""
    result = api.import_folder(**without_json(locals()))
    if not json:
        print(result.understood, end="\n\n")
    print_info(result, json)
