"""The `rename` command."""

from typing import Annotated

from typer import Argument, Option

import dataset_factory as api

from .app import app
from .edit_output import print_edit
from .options import Directory, Json


@app.command()
def rename(
    path: Directory,
    old: Annotated[str, Argument(metavar="OLD", help="An attribute or a class.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new name.")],
    kind: Annotated[str | None, Option(help="attribute or class, if OLD is both.")] = None,
    json: Json = False,
) -> None:
    """Rename an attribute or a class everywhere."""
    print_edit(api.rename(path, old, new, kind=kind), json)
