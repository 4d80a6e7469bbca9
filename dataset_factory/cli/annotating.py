"""The `annotate`, `label` and `evaluate attributes` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import dataset_factory as api

from ..annotators.methods import DEFAULT_METHOD, METHODS
from .app import app, evaluate_app
from .options import (
    Annotator,
    Device,
    Directory,
    Json,
    Overwrite,
    Ray,
    Readable,
    Seed,
    Vectors,
    Weights,
    parse_groups,
    without_json,
)
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.annotate import AnnotateResult
    from ..operations.evaluate_attributes import AttributeEvaluation

BackboneName = Annotated[
    str | None, Option(help="A timm model, Hub id or weights file. By default the method's.")
]


@app.command()
def annotate(
    path: Directory,
    method: Annotated[
        str, Option(help=f"One of {', '.join(METHODS)}, linear and score-noise.")
    ] = DEFAULT_METHOD,
    source: Annotated[str, Option("--from", help="The config to learn from.")] = "default",
    name: Annotated[str | None, Option(help="The new config. By default the method.")] = None,
    backbone: BackboneName = None,
    weights: Weights = None,
    seen_groups: Annotated[
        str | None, Option(help="Learn from these groups of attributes, such as 1,2,3,4.")
    ] = None,
    all_attributes: Annotated[
        bool,
        Option(
            "--all-attributes", help="Also train detectors for attributes that aren't compounds."
        ),
    ] = False,
    locations: Annotated[bool, Option(help="Train on the labels' locations.")] = True,
    keypoints: Annotated[bool, Option(help="Train on all keypoints (factored).")] = True,
    unimodal: Annotated[
        float | None, Option(help="The weight of zsla's uni-modal term. 0 turns it off.")
    ] = None,
    schedule: Annotated[
        str, Option(help="auto stops when validation stops improving; paper runs the authors'.")
    ] = "auto",
    epochs: Annotated[int | None, Option(help="Train the detectors for this long.")] = None,
    steps: Annotated[int | None, Option(help="Train zsla's intersection for this long.")] = None,
    vectors: Vectors = None,
    eta: Annotated[float | None, Option(help="The mean of the noise (score-noise).")] = None,
    per_attribute: Annotated[
        bool, Option("--per-attribute", help="Give each attribute its own mean (score-noise).")
    ] = False,
    device: Device = "auto",
    precision: Annotated[
        str, Option(help="auto uses bfloat16 for the backbone where it is fast; or float32.")
    ] = "auto",
    ray: Ray = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Learn from the seen attributes, and add a config with labels for all."""
    options = without_json(locals())
    options["seen_groups"] = None if seen_groups is None else parse_groups(seen_groups)
    (print_json if json else _print_annotation)(api.annotate(**options))


@app.command()
def label(
    path: Annotated[
        str, Argument(metavar="DIR", help="A dataset folder, a Hub id or an annotator's file.")
    ],
    images: Annotated[Path, Argument(help="A folder of images, or one image.")],
    out: Annotated[
        Path | None, Option(help="Write labels to a .csv file, or scores too to a .jsonl file.")
    ] = None,
    config: Annotator = None,
    overwrite: Overwrite = False,
    weights: Weights = None,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Label new images with a saved annotator."""
    result = api.label(
        path, images, out, config=config, overwrite=overwrite, weights=weights, device=device
    )
    if json:
        print_json({"method": result.method, "images": list(result.records())})
    elif out:
        counts = len(result.files), len(result.attributes)
        print_table(["file", "images", "attributes"], [[out, *counts]])
    else:
        rows = ([file, ", ".join(result.positives(i))] for i, file in enumerate(result.files))
        print_table(["image", "attributes"], rows)


@evaluate_app.command()
def attributes(
    path: Readable,
    config: Annotator = None,
    splits: Annotated[
        list[str] | None, Option("--split", help="A split to score. By default the test splits.")
    ] = None,
    min_positives: Annotated[
        int, Option(min=1, help="Attributes with fewer positives are counted, not scored.")
    ] = 5,
    per_attribute: Annotated[
        bool, Option("--per-attribute", help="Also print a line for each attribute.")
    ] = False,
    json: Json = False,
) -> None:
    """Score an annotator's labels against the source's: mAUROC, mAP@50, mLA and F1."""
    result = api.evaluate_attributes(path, config, splits=splits, min_positives=min_positives)
    if json:
        print_json(result)
    else:
        _print_scores(result, per_attribute)


def _print_annotation(result: "AnnotateResult") -> None:
    header = ["config", "method", "backbone", "rows", "attributes", "seen", "synthesized"]
    print_table(header, [[getattr(result, column) for column in header]])
    if result.estimate:
        print("\nThe synthesized labels' quality, estimated from held-out seen attributes:")
        print_table(list(result.estimate), [list(result.estimate.values())])


def _print_scores(result: "AttributeEvaluation", per_attribute: bool) -> None:
    binary = ["precision", "recall", "F1"]
    if per_attribute:
        header = ["attribute", "seen", "positives", "AUROC", "AP@50", "LA", *binary]
        print_table(header, (list(dict(row).values()) for row in result.per_attribute))
        print()
    print(f"{result.config}, on {result.rows:,} rows of {' and '.join(result.splits)}")
    print_table(
        ["", "mAUROC", "mAP@50", "mLA", *binary, "scored", "located", "unscored"],
        [[kind, *dict(getattr(result, kind)).values()] for kind in ("seen", "novel")],
    )
    if result.seen.unscored or result.novel.unscored:
        print(f"Unscored: fewer than {result.min_positives} known positives, or no negative.")
