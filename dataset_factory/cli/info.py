"""The `info` command."""

from typing import TYPE_CHECKING

import dataset_factory as api

from .app import app
from .options import Json, Readable
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.info import Info


@app.command()
def info(path: Readable, json: Json = False) -> None:
    """Show a dataset's configs, attributes and splits."""
    print_info(api.info(path), json)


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
