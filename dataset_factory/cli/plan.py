"""The `plan` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import dataset_factory as api

from .app import app
from .options import ConfigName, Json
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.plan import Plan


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
