"""The `remove` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dataset_factory as api

from .app import app
from .edit_output import print_edit
from .options import Directory, Json


@app.command()
def remove(
    path: Directory,
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="Rows, by id or file name.")
    ] = None,
    list_file: Annotated[
        Path | None, Option("--list", metavar="FILE", help="A file with one id on each line.")
    ] = None,
    config: Annotated[
        list[str] | None, Option(metavar="NAME", help="Remove this config. May be repeated.")
    ] = None,
    json: Json = False,
) -> None:
    """Take rows out of every config, or take a config out."""
    print_edit(api.remove(path, ids or (), list_file=list_file, config=config), json)
