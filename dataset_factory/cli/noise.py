"""The `noise` command."""

from typing import Annotated

import typer

import dataset_factory as api

from .app import app
from .options import Directory, Json, Seed
from .output import print_json, print_table


@app.command()
def noise(
    path: Directory,
    walr: Annotated[float, typer.Option(help="The wrong attribute label rate, from 0 to 1.")],
    kind: Annotated[str, typer.Option(help="uniform, similar, missing or spurious.")] = "uniform",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Add a config with wrong training labels."""
    result = api.noise(path, walr, seed, kind)
    if json:
        print_json(result)
    else:
        print_table(
            ["config", "WALR", "realised"], [[result.config, result.walr, result.realised_walr]]
        )
