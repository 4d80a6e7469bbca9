"""The `fill` command."""

from typing import Annotated

from typer import Option

import dataset_factory as api

from .app import app
from .options import Directory, Json
from .output import print_json


@app.command()
def fill(
    path: Directory,
    config: Annotated[
        str | None, Option(help="The model's config.  [default: factored, or the only one]")
    ] = None,
    json: Json = False,
) -> None:
    """Write the config `filled`: your labels, and a model's in the gaps."""
    result = api.fill(path, config)
    if json:
        print_json(result)
        return
    print(
        f"Config {result.config} has {result.given:,} given labels and {result.model:,} from "
        f"{result.source}. {result.unknown:,} stay unknown."
    )
