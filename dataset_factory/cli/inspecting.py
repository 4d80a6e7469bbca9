"""The `validate`, `info` and `doctor` commands."""

from typing import TYPE_CHECKING, Annotated

import typer

import dataset_factory as api

from .app import app
from .options import (
    Json,
    Readable,
)
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.info import Info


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


@app.command()
def info(path: Readable, json: Json = False) -> None:
    """Show a dataset's configs, attributes and splits."""
    print_info(api.info(path), json)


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


def print_info(result: "Info", json: bool) -> None:
    if json:
        print_json(result)
        return
    print(
        f"{result.title}: {len(result.classes)} classes ({len(result.unseen_classes)} unseen), "
        f"{result.size_bytes / 1e6:,.1f} MB"
    )
    splits = list(dict.fromkeys(s for config in result.configs.values() for s in config.splits))
    print_table(
        ["config", "from", "attributes", "seen", *splits, "WALR"],
        (
            [
                *(name, c.parent, len(c.attributes), len(c.seen_attributes)),
                *(c.splits.get(split) for split in splits),
                c.realised_walr,
            ]
            for name, c in result.configs.items()
        ),
    )
