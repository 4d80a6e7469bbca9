"""The `refresh` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import dataset_factory as api

from .app import app
from .options import Device, Directory, Json
from .output import print_json

if TYPE_CHECKING:
    from ..operations.refresh import Refreshed, Stale


@app.command()
def refresh(
    path: Directory,
    dry_run: Annotated[bool, Option("--dry-run", help="Only tell what would be made.")] = False,
    drop: Annotated[
        bool, Option("--drop", help="Delete stale results that can't be measured again.")
    ] = False,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Remake the configs and results that edits have made stale."""
    result = api.refresh(path, dry_run=dry_run, drop=drop, device=device)
    if json:
        print_json(result)
    else:
        _print(result, dry_run)
    raise Exit(1 if result.left and not dry_run else 0)


def _print(result: "Refreshed", dry_run: bool) -> None:
    for item in result.remade:
        print(f"Would run: {item.command}" if dry_run else f"Remade {_name(item)}.")
    for item in result.dropped:
        print(f"{'Would drop' if dry_run else 'Dropped'} {_name(item)}. {item.problem}")
    for item in result.left:
        way_out = "refresh DIR --drop" if item.result else f"remove DIR --config {item.config}"
        print(f"Still stale: {_name(item)}. {item.problem}")
        if item.command:
            print(f"  It was made with: {item.command}")
        print(f"  To be rid of it: dataset-factory {way_out}")
    if not (result.remade or result.dropped or result.left):
        print("Nothing is stale.")


def _name(item: "Stale") -> str:
    return f"the {item.result} result of {item.config}" if item.result else f"config {item.config}"
