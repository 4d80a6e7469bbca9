"""The `join` command."""

from pathlib import Path
from typing import Annotated

import typer

import dataset_factory as api

from .app import app
from .info import print_info
from .options import Json, NewFolder


@app.command()
def join(
    source: Annotated[str, typer.Argument(help="The labels: a Hub id or a dataset folder.")],
    photos: Annotated[Path, typer.Argument(help="Your folder of the photos, or CUB's .tgz.")],
    path: NewFolder,
    json: Json = False,
) -> None:
    """Join published labels to your copy of their photos."""
    print_info(api.join(source, photos, path), json)
