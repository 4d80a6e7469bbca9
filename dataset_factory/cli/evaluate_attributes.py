"""The `evaluate attributes` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import dataset_factory as api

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
    """Score an annotator's labels against the source's: mAUROC, mAP@50, mLA and F1."""
    result = api.evaluate_attributes(path, config, splits=splits, min_positives=min_positives)
    if json:
        print_json(result)
    else:
        _print_scores(result, per_attribute)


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
