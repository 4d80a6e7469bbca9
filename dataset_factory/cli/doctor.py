"""The `doctor` command."""

import typer

import dataset_factory as api

from .app import app
from .options import Json
from .output import print_json, print_table


@app.command()
def doctor(json: Json = False) -> None:
    """Check what works on this machine, and say how to fix the rest."""
    result = api.doctor()
    if json:
        print_json(result)
    else:
        rows = [
            [c.name, "yes" if c.ok else "no" + " (optional)" * c.optional, c.detail]
            for c in result.checks
        ]
        print_table(["check", "works", "detail"], rows)
    raise typer.Exit(0 if result.ok else 1)
