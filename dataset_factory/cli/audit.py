"""The `audit` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import dataset_factory as api

from .app import app
from .options import (
    ConfigName,
    Device,
    Json,
    Overwrite,
    Readable,
    Seed,
    TextModel,
    Weights,
    without_json,
)
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.audit import Audit

#: The suspects in the printed table, unless --top says otherwise.
SHOWN = 20


@app.command()
def audit(
    path: Readable,
    config: ConfigName = "default",
    top: Annotated[
        int | None, Option(help="How many suspects to give. By default all likely ones.")
    ] = None,
    out: Annotated[Path | None, Option(help="Write the suspects to a .csv file.")] = None,
    overwrite: Overwrite = False,
    backbone: Annotated[
        str | None, Option(help="A timm model, Hub id or weights file. By default DINOv2-small.")
    ] = None,
    weights: Weights = None,
    text_model: TextModel = "auto",
    device: Device = "auto",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Rank the labels most likely to be wrong, and estimate how many are."""
    result = api.audit(**without_json(locals()))
    if json:
        print_json(result)
    else:
        _print_audit(result, top or SHOWN)


def _print_audit(result: "Audit", shown: int) -> None:
    header = ["id", "split", "attribute", "given", "suggested", "P(wrong)", "instead"]
    print_table(header, (list(dict(suspect).values()) for suspect in result.suspects[:shown]))
    if len(result.suspects) > shown:
        print(f"These are the first {shown} of {len(result.suspects):,}. --out FILE.csv has all.")
    print()
    print_table(
        ["split", "known labels", "wrong 0s", "wrong 1s", "wrong-label rate"],
        (
            [split, f"{n.labels:,}", f"{n.missing:,.0f}", f"{n.spurious:,.0f}", n.rate]
            for split, n in result.splits.items()
        ),
    )
    print(
        f"\nEstimated wrong-label rate of {next(iter(result.splits))}: {result.estimated_rate:.3f}"
    )
