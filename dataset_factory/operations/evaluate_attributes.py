"""`evaluate attributes`: an annotator's labels against the source's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..evaluation.attributes import MIN_POSITIVES, AttributeScores, score_attributes
from ..folder import FolderLike
from ..folder.annotated import scored_config
from ..hub.access import open_dataset, record_result
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import DEFAULT, SPLITS
from ..schemas.metrics import ATTRIBUTE_MEANS, ATTRIBUTE_MEASURES
from ..schemas.remake import remake_command
from ..schemas.result import Result, lines, text_table


class AttributeEvaluation(Result, AttributeScores, rows="per_attribute"):
    config: str
    splits: tuple[str, ...]
    rows: int
    min_positives: int

    def describe(self, per_attribute: bool = False) -> str:
        header = ["attribute", "seen", "positives", *ATTRIBUTE_MEASURES.values()]
        each = (list(dict(row).values()) for row in self.per_attribute)
        means = [[kind, *dict(getattr(self, kind)).values()] for kind in ("seen", "novel")]
        groups = [[g.name, len(g.attributes), g.rows, g.accuracy] for g in self.groups]
        if len(groups) > 1:
            groups.append(["mean", None, None, self.group_accuracy])
        return lines(
            per_attribute and text_table(header, each) + "\n",
            f"{self.config}, on {self.rows:,} rows of {' and '.join(self.splits)}",
            text_table(["", *ATTRIBUTE_MEANS.values(), "scored", "located", "unscored"], means),
            (self.seen.unscored or self.novel.unscored)
            and f"Unscored: fewer than {self.min_positives} known positives, or no negative.",
            groups and "\n" + text_table(["one of", "values", "rows", "accuracy"], groups),
            self.exact_match is not None
            and f"Images with every label right: {self.exact_match:.1%}",
            self.unknown and f"Labels left unknown, which claim nothing: {self.unknown:.1%}",
        )


def evaluate_attributes(
    path: FolderLike,
    config: str | None = None,
    *,
    splits: Sequence[str] | None = None,
    min_positives: int = MIN_POSITIVES,
) -> AttributeEvaluation:
    """Score a config against the labels of `default`, seen and novel attributes apart.

    With the default `splits` and `min_positives`, the result goes on the card.

    Args:
        path: A dataset folder or a Hub id.
        config: An annotator's or an imported one. May be left out if only one has scores.
        splits: By default the dataset's scored splits, or all that the config labels if it labels
            none of those.
        min_positives: Attributes with fewer positives are counted, and not scored.

    Command (Measure):
        dataset-factory evaluate attributes DIR
        per_attribute (bool): Also print a line for each attribute.

    Example:
        >>> evaluate_attributes("alpha", "factored").novel.map
    """
    folder = open_dataset(path)
    manifest = folder.manifest
    if config is None or manifest.config(config).provenance.kind != "imported":
        config = scored_config(manifest, config)
    manifest.require_fresh([config], results=False)
    predicted = folder.labels(config)
    if predicted.scores is None:
        predicted = predicted.take((predicted.attributes >= 0).any(axis=1))
    present = [split for split in SPLITS if split in predicted.split]
    usual = [split for split in manifest.source.scored_splits if split in present]
    chosen = tuple([splits] if isinstance(splits, str) else splits or usual)
    if not chosen and manifest.config(config).provenance.kind == "imported":
        chosen = tuple(present)
    if not chosen or set(chosen) - set(present):
        lacking = set(chosen) - set(present) or manifest.source.scored_splits
        raise DatasetFactoryError(
            f"Config {config!r} has no rows in {listing(lacking)}. "
            f"Give `splits` among: {listing(present)}."
        )
    truth = folder.labels(DEFAULT).align(predicted.ids[np.isin(predicted.split, chosen)])
    if predicted.scores is None:  # A labeller is judged on the cells that it filled.
        truth, given = truth.select(predicted.names), predicted.align(truth.ids).attributes
        truth = replace(truth, attributes=np.where(given < 0, -1, truth.attributes))
    vocabulary = folder.manifest.vocabulary_of(config)
    scores = score_attributes(predicted, truth, vocabulary.seen, min_positives, vocabulary.one_of)
    result = AttributeEvaluation(
        **dict(scores), config=config, splits=chosen, rows=len(truth), min_positives=min_positives
    )
    if not splits and min_positives == MIN_POSITIVES:
        stored = result.model_dump(mode="json", exclude={"config"})
        arguments = {"config": config, "splits": None, "min_positives": min_positives}
        command = remake_command(evaluate_attributes, "DIR", **arguments)
        record_result(path, folder, config, "attributes", stored, command)
    return result
