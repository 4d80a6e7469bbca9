"""The `review` command."""

import json as json_module
from typing import Annotated

from typer import Option

import dataset_factory as api

from .app import app
from .options import Backbone, Device, Directory, Json, Seed, TextModel, Weights


@app.command()
def review(
    path: Directory,
    port: Annotated[int, Option(help="The port on loopback. 0 takes a free one.")] = 0,
    text_model: TextModel = "auto",
    backbone: Backbone = None,
    weights: Weights = None,
    device: Device = "auto",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Label, check and browse the photos in your browser."""

    def announce(url: str) -> None:
        text = f"Open {url}\nEvery answer is saved at once. Ctrl-C stops the server."
        print(json_module.dumps({"url": url}) if json else text, flush=True)

    api.review(
        path,
        port,
        text_model=text_model,
        backbone=backbone,
        weights=weights,
        device=device,
        seed=seed,
        on_ready=announce,
    )
