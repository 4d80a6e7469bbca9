"""The `evaluate forest` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

import dataset_factory as api

from .app import evaluate_app
from .evaluate_gzsl import Protocol, print_legend, with_interval
from .options import Annotator, Attributes, Json, Overwrite, Readable, Seed, Seeds, without_json
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.evaluate_forest import ForestEvaluation


@evaluate_app.command()
def forest(
    path: Readable,
    config: Annotator = None,
    methods: Annotated[
        list[str] | None,
        Option("--method", help="dap, signature, roc or propagated. Repeatable. By default all."),
    ] = None,
    attributes: Attributes = "all",
    protocol: Protocol = "strict",
    truth: Annotated[
        str, Option(metavar="CONFIG", help="The source of signatures and validation labels.")
    ] = "default",
    threshold: Annotated[
        float | None,
        Option(help="A signature's bit is 1 above this. By default the matrix's mean."),
    ] = None,
    validate_on: Annotated[
        str, Option(help="train (the images that no detector trained on) or test_seen.")
    ] = "train",
    trees: Annotated[int, Option(help="Trees for each unseen class.")] = 100,
    flip: Annotated[
        str, Option(metavar="SHARE|cv", help="The share of positive signature bits to doubt.")
    ] = "0",
    shots: Annotated[int, Option(help="Labelled images of each unseen class to learn from.")] = 0,
    signature_weight: Annotated[
        str,
        Option("--lambda", metavar="WEIGHT|cv", help="The signatures' weight beside the shots."),
    ] = "cv",
    seeds: Seeds = 3,
    seed: Seed = 0,
    save: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save the first seed's forests here.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Score a config's attribute scores by the zero-shot forest and DAP."""
    options = without_json(locals())
    options["flip"] = _number_or_cv(flip, "--flip")
    options["signature_weight"] = _number_or_cv(signature_weight, "--lambda")
    (print_json if json else _print_forest)(api.evaluate_forest(**options))


def _number_or_cv(text: str, option: str) -> float | Literal["cv"]:
    try:
        return "cv" if text == "cv" else float(text)
    except ValueError:
        raise typer.BadParameter("give a number from 0 to 1, or cv", param_hint=option) from None


def _print_forest(result: "ForestEvaluation") -> None:
    print(
        f"{result.config}: {result.attributes} attributes, {result.unseen_classes} unseen classes, "
        f"{result.validation_images:,} validation images, {result.shots} shots, "
        f"{result.protocol} protocol"
    )
    rows = []
    for method, scores in result.results.items():
        chosen = (
            ", ".join(dict.fromkeys(f"{run[key]:g}" for run in scores.settings if key in run))
            for key in ("flip", "signature_weight")
        )
        rows.append(
            [
                method,
                with_interval(dict(scores), scores.intervals, "zsl"),
                *(c or None for c in chosen),
            ]
        )
    print_table(["method", "ZSL", "flip", "lambda"], rows)
    print_legend(scores.seeds)
    for file in result.saved:
        print(f"Saved {file}")
