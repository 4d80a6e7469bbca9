"""The `results` command."""

from typing import Annotated

from typer import Option

import dataset_factory as api

from .app import app
from .options import Json, Readable
from .output import print_json


@app.command()
def results(
    path: Readable,
    format: Annotated[str, Option(help="markdown, csv or latex.")] = "markdown",
    json: Json = False,
) -> None:
    """Print all stored results as Markdown, CSV or LaTeX."""
    found = api.results(path, format)
    if json:
        print_json(found)
    else:
        print(found.text, end="")
