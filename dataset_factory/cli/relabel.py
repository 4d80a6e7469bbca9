"""The `relabel` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import dataset_factory as api

from . import label_options as given
from .app import app
from .edit_output import NewNames, print_edit
from .options import Directory, Json, without_json


@app.command()
def relabel(
    path: Directory,
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="Label files, or audit's suspects.")
    ] = None,
    locations: given.LocationFiles = None,
    new_names: NewNames = False,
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
    """Change the labels that some files name."""
    print_edit(api.relabel(**without_json(locals())), json)
