"""The `add` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import dataset_factory as api

from . import label_options as given
from .app import app
from .edit_output import NewNames, print_edit
from .options import Directory, Json, without_json


@app.command()
def add(
    path: Directory,
    photos: Annotated[Path, Argument(metavar="PHOTOS", help="A folder of photos, or one photo.")],
    labels: given.LabelFiles = None,
    locations: given.LocationFiles = None,
    split: Annotated[
        Literal["train", "test"] | None, Option(help="For photos without one.  [default: drawn]")
    ] = None,
    prefix: Annotated[str, Option(help="Goes before each new id, such as march/.")] = "",
    new_names: NewNames = False,
    labels_from_folders: given.LabelsFromFolders = False,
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
    json: Json = False,
) -> None:
    """Add photos, with or without labels."""
    print_edit(api.add(**without_json(locals())), json)
