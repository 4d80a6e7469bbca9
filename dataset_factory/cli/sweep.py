"""The `sweep` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

import dataset_factory as api

from .app import app
from .evaluate_gzsl import Protocol
from .options import (
    Device,
    Directory,
    Json,
    Ray,
    Set,
    TextModel,
    Vectors,
    Workers,
    parse_settings,
    without_json,
)
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.sweep import Sweep


@app.command()
def sweep(
    path: Directory,
    walr: Annotated[
        list[float] | None, Option(help="A rate. Repeat for more.  [default: 0, 0.1, 0.3, 0.5]")
    ] = None,
    kinds: Annotated[
        list[str] | None,
        Option("--kind", help="uniform (the default), similar, missing or spurious. Repeatable."),
    ] = None,
    seeds: Annotated[int, Option(min=1, help="How many noise seeds to run.")] = 5,
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            help="An annotator or package.module:Class. Repeat for more.  "
            "[default: factored, zsla]",
        ),
    ] = None,
    settings: Set = None,
    backbone: Annotated[
        list[str] | None,
        Option(metavar="[METHOD=]NAME", help="The backbone of all, or of one method or `gzsl`."),
    ] = None,
    text_model: TextModel = "auto",
    vectors: Vectors = None,
    gzsl: Annotated[
        list[str] | None,
        Option(help="A GZSL method for H, or `none`. Repeat for more.  [default: all four]"),
    ] = None,
    signatures: Annotated[
        str, Option(metavar="scores|labels", help="What H's class signatures are made from.")
    ] = "scores",
    protocol: Protocol = "strict",
    device: Device = "auto",
    workers: Workers = None,
    ray: Ray = None,
    json: Json = False,
) -> None:
    """Measure annotators against the WALR, over several noise seeds."""
    given = {name: value for name, value in without_json(locals()).items() if value is not None}
    given |= {"backbone": _backbones(backbone or []), "settings": parse_settings(settings)}
    if gzsl:
        given["gzsl"] = [method for method in gzsl if method != "none"]
    result = api.sweep(**given)
    if json:
        print_json(result)
    else:
        _print_sweep(path, result)


def _backbones(given: list[str]) -> str | dict[str, str]:
    if len(given) == 1 and "=" not in given[0]:
        return given[0]
    if not all("=" in text for text in given):
        raise BadParameter("give one NAME, or METHOD=NAME for each", param_hint="--backbone")
    return dict(text.split("=", 1) for text in given)


def _print_sweep(path: Path, result: "Sweep") -> None:
    from ..pages.results import sweep_table

    if table := sweep_table(api.Folder.open(path).manifest):
        print_table(table.header, table.rows)
    print(f"\nEvery run: {result.table}\nThe curves: {result.plot}")
