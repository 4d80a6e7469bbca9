"""The `annotate` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import dataset_factory as api

from ..annotators.registry import DEFAULT_METHOD, METHODS
from .app import app
from .options import (
    Device,
    Directory,
    Json,
    Ray,
    Seed,
    Vectors,
    Weights,
    parse_groups,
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


def _print_annotation(result: "AnnotateResult") -> None:
    header = ["config", "method", "backbone", "rows", "attributes", "seen", "synthesized"]
    print_table(header, [[getattr(result, column) for column in header]])
    if result.estimate:
        print("\nThe synthesized labels' quality, estimated from held-out seen attributes:")
        print_table(list(result.estimate), [list(result.estimate.values())])
