"""The `annotate` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import dataset_factory as api

from ..annotators.registry import DEFAULT_METHOD, METHODS
from ..schemas.metrics import ATTRIBUTE_MEANS, quality_order
from .app import app
from .options import (
    Device,
    Directory,
    Json,
    Ray,
    Seed,
    Set,
    TextModel,
    Vectors,
    Weights,
    parse_groups,
    parse_settings,
    without_json,
)
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.annotate import AnnotateResult

BackboneName = Annotated[
    str | None, Option(help="A timm model, Hub id or weights file. By default the method's.")
]


@app.command()
def annotate(
    path: Directory,
    method: Annotated[
        str, Option(help=f"One of {', '.join(METHODS)}; a plugin's name; or package.module:Class.")
    ] = DEFAULT_METHOD,
    source: Annotated[str, Option("--from", help="The config to learn from.")] = "default",
    name: Annotated[str | None, Option(help="The new config. By default the method.")] = None,
    backbone: BackboneName = None,
    weights: Weights = None,
    text_model: TextModel = "auto",
    seen_groups: Annotated[
        str | None, Option(help="Learn from these groups of attributes, such as 1,2,3,4.")
    ] = None,
    all_attributes: Annotated[
        bool,
        Option("--all-attributes", help="Also learn from attributes that can't be synthesized."),
    ] = False,
    locations: Annotated[bool, Option(help="Train on the labels' locations.")] = True,
    keypoints: Annotated[bool, Option(help="Train on all keypoints (factored).")] = True,
    unimodal: Annotated[
        float | None, Option(help="The weight of zsla's uni-modal term. 0 turns it off.")
    ] = None,
    schedule: Annotated[
        str | None,
        Option(help="auto stops when validation stops improving; paper runs the authors'."),
    ] = None,
    epochs: Annotated[int | None, Option(help="Train the detectors for this long.")] = None,
    steps: Annotated[int | None, Option(help="Train zsla's intersection for this long.")] = None,
    vectors: Vectors = None,
    eta: Annotated[float | None, Option(help="The mean of the noise (score-noise).")] = None,
    per_attribute: Annotated[
        bool | None,
        Option("--per-attribute", help="Give each attribute its own mean (score-noise)."),
    ] = None,
    settings: Set = None,
    device: Device = "auto",
    precision: Annotated[
        str,
        Option(help="Of the features: auto, float (never int8), float32, bfloat16 or int8."),
    ] = "auto",
    ray: Ray = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Learn from the seen attributes, and add a config with labels for all."""
    options = without_json(locals())
    options["seen_groups"] = None if seen_groups is None else parse_groups(seen_groups)
    options["settings"] = parse_settings(settings)
    (print_json if json else _print_annotation)(api.annotate(**options))


def _print_annotation(result: "AnnotateResult") -> None:
    header = ["config", "method", "backbone", "text_model", "rows", "attributes", "seen"]
    header += ["synthesized", "labelled_images"]
    row = [getattr(result, column) for column in header]
    print_table([column.replace("_", " ") for column in header], [row])
    if estimate := result.estimate:
        of = {"novel": "the synthesized labels", "seen": "the labels of new images"}
        print(f"\nThe estimated quality of {of.get(str(estimate.get('of')), 'the labels')}:")
        titles = quality_order([estimate]) | ATTRIBUTE_MEANS
        shown = [key for key in titles if estimate.get(key) is not None]
        cells = [_with_error(estimate[key], estimate.get(f"{key}_error")) for key in shown]
        facts = [key for key in ("attributes", "images", "wrong_label_rate") if key in estimate]
        print_table(
            [*(titles[key] for key in shown), *(key.replace("_", " ") for key in facts)],
            [[*cells, *(estimate[key] for key in facts)]],
        )
    if result.no_estimate:
        print(
            "\n" if estimate else "\nThere is no estimate of quality. ", result.no_estimate, sep=""
        )


def _with_error(value: object, error: object) -> object:
    return value if error is None else f"{value:.3f} ± {error:.3f}"
