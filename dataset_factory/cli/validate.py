"""The `validate` command."""

from typing import Annotated

import typer

import dataset_factory as api

from .app import app
from .options import Json, Readable
from .output import print_json


@app.command()
def validate(
    path: Readable,
    repair_card: Annotated[
        bool, typer.Option("--repair-card", help="First write the card's generated parts again.")
    ] = False,
    json: Json = False,
) -> None:
    """Check every file, table and label of a dataset."""
    result = api.validate(path, strict=not json, repair_card=repair_card)
    if json:
        print_json(result)
        raise typer.Exit(0 if result.valid else 1)
    print(f"Valid: {result.configs} configs, {result.files} files, {result.rows:,} images.")
