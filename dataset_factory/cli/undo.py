"""The `undo` command."""

import dataset_factory as api

from .app import app
from .edit_output import print_edit
from .options import Directory, Json


@app.command()
def undo(path: Directory, json: Json = False) -> None:
    """Take back the last edit."""
    print_edit(api.undo(path), json)
