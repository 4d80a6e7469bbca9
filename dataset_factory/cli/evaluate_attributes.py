"""The `evaluate attributes` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import dataset_factory as api

from ..schemas.metrics import ATTRIBUTE_MEANS, ATTRIBUTE_MEASURES
from .app import evaluate_app
from .options import Annotator, Json, Readable
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.evaluate_attributes import AttributeEvaluation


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
    """Score a config's labels against the source's: mAUROC, mAP, mLA, F1 and accuracy."""
    result = api.evaluate_attributes(path, config, splits=splits, min_positives=min_positives)
    if json:
        print_json(result)
    else:
        print_scores(result, per_attribute)


def print_scores(result: "AttributeEvaluation", per_attribute: bool = False) -> None:
    if per_attribute:
        header = ["attribute", "seen", "positives", *ATTRIBUTE_MEASURES.values()]
        print_table(header, (list(dict(row).values()) for row in result.per_attribute))
        print()
    print(f"{result.config}, on {result.rows:,} rows of {' and '.join(result.splits)}")
    print_table(
        ["", *ATTRIBUTE_MEANS.values(), "scored", "located", "unscored"],
        [[kind, *dict(getattr(result, kind)).values()] for kind in ("seen", "novel")],
    )
    if result.seen.unscored or result.novel.unscored:
        print(f"Unscored: fewer than {result.min_positives} known positives, or no negative.")
    if result.groups:
        print()
        rows = [[g.name, len(g.attributes), g.rows, g.accuracy] for g in result.groups]
        if len(rows) > 1:
            rows.append(["mean", None, None, result.group_accuracy])
        print_table(["one of", "values", "rows", "accuracy"], rows)
    if result.exact_match is not None:
        print(f"Images with every label right: {result.exact_match:.1%}")
    if result.unknown:
        print(f"Labels left unknown, which claim nothing: {result.unknown:.1%}")
