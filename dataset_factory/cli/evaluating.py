"""The `evaluate gzsl`, `evaluate forest`, `import xlsa` and `export xlsa` commands."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import dataset_factory as api

from .app import evaluate_app, export_app, import_app
from .inspecting import print_info
from .options import (
    Annotator,
    ConfigName,
    Device,
    Directory,
    Json,
    Overwrite,
    Readable,
    Seed,
    Weights,
    Workers,
    without_json,
)
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.evaluate_forest import ForestEvaluation
    from ..operations.evaluate_gzsl import GzslEvaluation

_SETS = "all, seen, novel, compound, or a file with a name on each line"
_FIGURES = {
    "zsl": "ZSL",
    "seen": "S",
    "unseen": "U",
    "harmonic": "H",
    "calibrated_harmonic": "calibrated H",
    "ausuc": "AUSUC",
}

Attributes = Annotated[str, Option(metavar="SET", help=f"The attributes to use: {_SETS}.")]
Backbone = Annotated[
    str | None,
    Option(help="A timm model or Hub id. By default imported features, else DINOv2-small."),
]
Seeds = Annotated[int, Option(help="How many seeds to run, counting from --seed.")]


@evaluate_app.command()
def gzsl(
    path: Readable,
    config: ConfigName = "default",
    methods: Annotated[
        list[str] | None,
        Option("--method", help="eszsl, ale, cada-vae or tf-vaegan. Repeatable. By default all."),
    ] = None,
    attributes: Attributes = "all",
    vectors: Annotated[
        Path | None, Option(help="Describe classes by their names, with a word2vec or GloVe file.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="CONFIG", help="Also report the gain over this config.")
    ] = None,
    baseline_attributes: Annotated[
        str, Option(metavar="SET", help="The baseline's attributes.")
    ] = "all",
    seeds: Seeds = 3,
    seed: Seed = 0,
    schedule: Annotated[
        str, Option(help="default suits a laptop; paper runs the published sizes and epochs.")
    ] = "default",
    backbone: Backbone = None,
    weights: Weights = None,
    device: Device = "auto",
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Score a config's class signatures by generalized zero-shot learning."""
    (print_json if json else _print_gzsl)(api.evaluate_gzsl(**without_json(locals())))


@evaluate_app.command()
def forest(
    path: Readable,
    config: Annotator = None,
    methods: Annotated[
        list[str] | None,
        Option("--method", help="dap, signature, roc or propagated. Repeatable. By default all."),
    ] = None,
    attributes: Attributes = "all",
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


@import_app.command("xlsa")
def import_xlsa(
    source: Annotated[Path, Argument(help="The folder with res101.mat and att_splits.mat.")],
    path: Directory,
    features: Annotated[
        Path | None, Option(metavar="FILE", help="Another file in place of res101.mat.")
    ] = None,
    splits: Annotated[
        Path | None, Option(metavar="FILE", help="Another file in place of att_splits.mat.")
    ] = None,
    attribute_names: Annotated[
        Path | None, Option(metavar="FILE", help="The attributes' names, one a line.")
    ] = None,
    unseen_classes: Annotated[
        str | None,
        Option(metavar="FILE|sun10", help="Split anew, with these unseen classes, one a line."),
    ] = None,
    title: Annotated[str, Option(help="The card's title.")] = "Image features in the xlsa17 layout",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Import a benchmark's features, signatures and splits."""
    print_info(api.import_xlsa(**without_json(locals())), json)


@export_app.command("xlsa")
def export_xlsa(
    path: Readable,
    out: Annotated[Path, Argument(help="The folder to write into.")],
    config: ConfigName = "default",
    attributes: Attributes = "all",
    backbone: Backbone = None,
    weights: Weights = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write res101.mat and att_splits.mat, which GZSL code reads."""
    result = api.export_xlsa(**without_json(locals()))
    if json:
        print_json(result)
    else:
        print_table(
            ["folder", "images", "classes", "attributes", "features"],
            [[out, result.rows, result.classes, result.attributes, result.features]],
        )


def _number_or_cv(text: str, option: str) -> float | Literal["cv"]:
    try:
        return "cv" if text == "cv" else float(text)
    except ValueError:
        raise typer.BadParameter("give a number from 0 to 1, or cv", param_hint=option) from None


def _figure(
    means: Mapping[str, float], intervals: Mapping[str, float], key: str, sign: str = ""
) -> str:
    return f"{means[key]:{sign}.1f}" + (f" ±{intervals[key]:.1f}" if key in intervals else "")


def _print_gzsl(result: "GzslEvaluation") -> None:
    print(
        f"{result.config}: {result.semantics}, {result.features} features, "
        f"{result.seen_classes} seen and {result.unseen_classes} unseen classes"
    )
    rows = []
    for method, scores in result.results.items():
        rows.append([method, *(_figure(dict(scores), scores.intervals, key) for key in _FIGURES)])
        if gain := scores.gain:
            cells = (_figure(gain.points, gain.intervals, key, "+") for key in _FIGURES)
            rows.append([f"  over {result.baseline}", *cells])
    print_table(["method", *_FIGURES.values()], rows)
    _print_legend(scores.seeds)


def _print_forest(result: "ForestEvaluation") -> None:
    print(
        f"{result.config}: {result.attributes} attributes, {result.unseen_classes} unseen classes, "
        f"{result.validation_images:,} validation images, {result.shots} shots"
    )
    rows = []
    for method, scores in result.results.items():
        chosen = (
            ", ".join(dict.fromkeys(f"{run[key]:g}" for run in scores.settings if key in run))
            for key in ("flip", "signature_weight")
        )
        rows.append(
            [method, _figure(dict(scores), scores.intervals, "zsl"), *(c or None for c in chosen)]
        )
    print_table(["method", "ZSL", "flip", "lambda"], rows)
    _print_legend(scores.seeds)
    for file in result.saved:
        print(f"Saved {file}")


def _print_legend(seeds: int) -> None:
    print(
        f"Percent: mean and 95% interval over {seeds} seeds." if seeds > 1 else "Percent, one seed."
    )
