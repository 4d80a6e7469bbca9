"""The `plan` and `audit` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import dataset_factory as api

from .app import app
from .options import (
    ConfigName,
    Device,
    Json,
    Overwrite,
    Readable,
    Seed,
    Weights,
    without_json,
)
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.audit import Audit
    from ..operations.plan import Plan

#: The suspects in the printed table, unless --top says otherwise.
SHOWN = 20


@app.command()
def plan(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="A vocabulary file, a dataset folder or a Hub id.")
    ],
    budget: Annotated[
        int | None, Option(help="How many attributes to label. By default the fewest that do.")
    ] = None,
    times: Annotated[int, Option(help="How often to label each adjective and part.")] = 2,
    keep_seen: Annotated[
        bool, Option("--keep-seen", help="Include every attribute that is seen already.")
    ] = False,
    config: ConfigName = "default",
    json: Json = False,
) -> None:
    """Say which attributes to label, so that all the others can be synthesized."""
    result = api.plan(source, budget=budget, times=times, keep_seen=keep_seen, config=config)
    (print_json if json else _print_plan)(result)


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


def _print_plan(result: "Plan") -> None:
    rows = ([a.name, a.adjective, a.part, "yes" if a.seen else "no"] for a in result.label)
    print_table(["attribute", "adjective", "part", "seen already"], rows)
    print(
        f"\nLabel these {len(result.label)} attributes, and the other {len(result.synthesize)} "
        f"can be synthesized. The smallest budget is {result.minimum}."
    )
    if result.unplanned:
        print(
            f"{len(result.unplanned)} more lack an adjective or a part, and need their own labels."
        )


def _print_audit(result: "Audit", shown: int) -> None:
    header = ["id", "split", "attribute", "given", "suggested", "P(wrong)", "seen there instead"]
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
