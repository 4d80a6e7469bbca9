"""The `diff` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dataset_factory as api

from ..schemas.errors import listing
from .app import app
from .options import Json, Overwrite
from .output import print_json


@app.command()
def diff(
    a: Annotated[str, Argument(metavar="A", help="A dataset folder, or USER/REPO[@REVISION].")],
    b: Annotated[str | None, Argument(metavar="[B]", help="Another. By default A again.")] = None,
    config: Annotated[
        list[str] | None, Option(help="The config to compare. Give it twice for one on each side.")
    ] = None,
    out: Annotated[Path | None, Option(help="A CSV file for every difference.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Compare two folders, configs or Hub revisions."""
    found = api.diff(a, b, config or "default", out=out, overwrite=overwrite)
    if json:
        print_json(found)
        return
    flipped = found.changed - found.filled - found.cleared
    most = sorted(found.by_attribute.items(), key=lambda item: -item[1])
    lines = {
        "Rows added": found.added and f"{found.added:,} ({listing(found.added_ids, 3)})",
        "Rows removed": found.removed and f"{found.removed:,} ({listing(found.removed_ids, 3)})",
        "Labels changed": found.changed
        and f"{found.changed:,} ({flipped:,} flipped, {found.filled:,} filled in, "
        f"{found.cleared:,} now unknown)",
        "By attribute": listing(f"{name} {count:,}" for name, count in most),
        "Rows with other labels": found.rows_changed,
        "Rows with other locations": found.locations_changed,
        "Rows with another class": found.classes_changed,
        "Rows in another split": found.splits_changed,
        "Rows with another photo": found.photos_changed,
        "Attributes added": listing(found.attributes_added),
        "Attributes removed": listing(found.attributes_removed),
        "Renamed": listing(f"{old!r} to {new!r}" for old, new in found.renamed.items()),
    }
    print(
        "\n".join(f"{title}: {text}" for title, text in lines.items() if text) or "No difference."
    )
