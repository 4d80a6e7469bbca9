"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

import dataset_factory as api

from .app import app
from .options import Configs, Json, Readable, WithImages
from .output import print_json
from .publish import file_size


@app.command()
def report(
    path: Readable,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The page. [default: DIR/report.html]")
    ] = None,
    config: Configs = None,
    with_images: WithImages = False,
    json: Json = False,
) -> None:
    """Write one self-contained HTML page about a dataset."""
    result = api.report(path, out=out, config=config, with_images=with_images)
    if json:
        print_json(result)
    else:
        print(f"Wrote {result.path} ({file_size(result.size_bytes)}, {result.images:,} images).")
