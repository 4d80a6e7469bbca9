"""The `suggest` command."""

import sys
from typing import Annotated

from typer import Option

import dataset_factory as api

from .app import app
from .options import Backbone, Device, Directory, Json, Seed, TextModel, Weights, without_json
from .output import print_json


@app.command()
def suggest(
    path: Directory,
    count: Annotated[int, Option(help="How many photos to name.")] = 50,
    text_model: TextModel = "auto",
    backbone: Backbone = None,
    weights: Weights = None,
    device: Device = "auto",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Name the photos whose labels would help most, one id a line."""
    result = api.suggest(**without_json(locals()))
    if json:
        print_json(result)
    elif result.ids:
        print(*result.ids, sep="\n")
    else:
        print("No train photo is left to label.", file=sys.stderr)
