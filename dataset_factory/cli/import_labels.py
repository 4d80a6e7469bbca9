"""The `import labels` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import dataset_factory as api

from . import label_options as given
from .app import import_app
from .import_scores import Name, Replace, print_imported
from .options import Directory, Json, without_json
from .output import print_json


@import_app.command("labels")
def import_labels(
    path: Directory,
    file: Annotated[Path, Argument(help="Labels by id or file name, as for `import folder`.")],
    name: Name,
    skip_missing: given.SkipMissing = False,
    image_column: given.ImageColumn = None,
    ignore: given.Ignore = None,
    categorical: given.Categorical = None,
    tag_separator: given.TagSeparator = None,
    unlisted: given.Unlisted = None,
    minus_one: given.MinusOne = None,
    coordinates: given.Coordinates = None,
    encoding: given.Encoding = None,
    overwrite: Replace = False,
    json: Json = False,
) -> None:
    """Add other labels of the same images as a config, and score them."""
    (print_json if json else print_imported)(api.import_labels(**without_json(locals())))
