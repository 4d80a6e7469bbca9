"""The `info` command."""

from typing import TYPE_CHECKING

import dataset_factory as api

from .app import app
from .options import Json, Readable
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.info import Info

_EDITS_SHOWN = 5


@app.command()
def info(path: Readable, json: Json = False) -> None:
    """Show a dataset's configs, splits, attribute names and latest edits."""
    result = api.info(path)
    print_info(result, json)
    if not json:
        _print_names(result)
        for entry in result.history[-_EDITS_SHOWN:]:
            print(f"{entry.time}  {entry.summary}")


def _print_names(result: "Info") -> None:
    config = next(iter(result.configs.values()), None)
    if config:
        others = [name for name in config.attributes if name not in config.seen_attributes]
        for title, names in (("Seen", config.seen_attributes), ("Other", others)):
            if names:
                print(f"{title} attributes: {', '.join(names)}")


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
    for name, config in result.configs.items():
        if config.stale:
            print(f"Stale: config {name} ({config.stale})")
        elif config.stale_results:
            print(f"Stale: results of {name} ({', '.join(config.stale_results)})")
