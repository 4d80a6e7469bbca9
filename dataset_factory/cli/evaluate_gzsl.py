"""The `evaluate gzsl` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import dataset_factory as api

from ..schemas.metrics import GZSL_FIGURES
from .app import evaluate_app
from .options import (
    Attributes,
    Backbone,
    ConfigName,
    Device,
    Json,
    Readable,
    Seed,
    Seeds,
    Set,
    Weights,
    Workers,
    parse_settings,
    without_json,
)
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.evaluate_gzsl import GzslEvaluation


Protocol = Annotated[
    str,
    Option(help="strict tests no image that went into a signature; paper is as published."),
]
Signatures = Annotated[
    str | None,
    Option(
        metavar="scores|labels|FILE",
        help="What describes the classes. By default scores, if the config has any.",
    ),
]


@evaluate_app.command()
def gzsl(
    path: Readable,
    config: ConfigName = "default",
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            help="eszsl, ale, cada-vae, tf-vaegan or package.module:Class. Repeatable. By default "
            "those four.",
        ),
    ] = None,
    settings: Set = None,
    signatures: Signatures = None,
    features: Annotated[
        Path | None, Option(metavar="FILE", help="Your own features by id: .npz, Parquet or CSV.")
    ] = None,
    protocol: Protocol = "strict",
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
    options = without_json(locals())
    options["settings"] = parse_settings(settings)
    (print_json if json else _print_gzsl)(api.evaluate_gzsl(**options))


def with_interval(
    means: Mapping[str, float], intervals: Mapping[str, float], key: str, sign: str = ""
) -> str:
    return f"{means[key]:{sign}.1f}" + (f" ±{intervals[key]:.1f}" if key in intervals else "")


def _print_gzsl(result: "GzslEvaluation") -> None:
    print(
        f"{result.config}: {result.semantics} from {result.signatures}, "
        f"{result.features} features\n"
        f"{result.protocol} protocol: {result.tested:,} test images of {result.seen_classes} seen "
        f"and {result.unseen_classes} unseen classes"
    )
    rows = []
    for method, scores in result.results.items():
        rows.append(
            [method, *(with_interval(dict(scores), scores.intervals, key) for key in GZSL_FIGURES)]
        )
        if gain := scores.gain:
            cells = (with_interval(gain.points, gain.intervals, key, "+") for key in GZSL_FIGURES)
            rows.append([f"  over {result.baseline}", *cells])
    print_table(["method", *GZSL_FIGURES.values()], rows)
    print_legend(scores.seeds)


def print_legend(seeds: int) -> None:
    print(
        f"Percent: mean and 95% interval over {seeds} seeds." if seeds > 1 else "Percent, one seed."
    )
