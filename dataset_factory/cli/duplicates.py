"""The `duplicates` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import dataset_factory as api

from ..schemas.errors import counted, listing
from .app import app
from .options import Json, Overwrite, Readable
from .output import print_json, print_table

_SHOWN = 30


@app.command()
def duplicates(
    path: Readable,
    out: Annotated[
        Path | None, Option(help="A CSV file for the redundant rows, for `remove --list`.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Find identical and near-identical photos."""
    result = api.duplicates(path, out=out, overwrite=overwrite)
    if json:
        print_json(result)
        return
    found = list(zip(result.groups, result.facts, strict=True))
    found.sort(key=lambda pair: (not pair[1].across_splits, not pair[1].disagree))
    if found:
        print_table(
            ["keep", "copies", "files", "splits", "labels disagree in"],
            (
                [
                    *(kept, listing(others, 3), "identical" if facts.identical else "near"),
                    *(" + ".join(dict.fromkeys(facts.splits)), listing(facts.disagree, 3) or None),
                ]
                for (kept, *others), facts in found[:_SHOWN]
            ),
        )
    if found[_SHOWN:]:
        print(f"… and {len(found) - _SHOWN:,} more. --out and --json list them all.")
    across = sum(facts.across_splits for facts in result.facts)
    print(
        f"{counted(len(found), 'group')} of copies among {counted(result.rows, 'photo')}: "
        f"{across:,} across splits, {sum(bool(f.disagree) for f in result.facts):,} with labels "
        "that disagree."
    )
    if found and not out:
        print("To drop the copies, give --out copies.csv, and then run `remove --list copies.csv`.")
