"""`evaluate attributes`: an annotator's labels against the source's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..evaluation.attributes import MIN_POSITIVES, AttributeScores, score_attributes
from ..folder.annotated import scored_config
from ..hub.access import open_dataset, record_result
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import DEFAULT


class AttributeEvaluation(AttributeScores):
    config: str
    splits: tuple[str, ...]
    rows: int
    min_positives: int


def evaluate_attributes(
    path: str | Path,
    config: str | None = None,
    *,
    splits: Sequence[str] | None = None,
    min_positives: int = MIN_POSITIVES,
) -> AttributeEvaluation:
    """Score a config against the labels of `default`, seen and novel attributes apart.

    `config` may be left out if an annotator made only one. `splits` default to the dataset's
    scored splits. With the default splits and `min_positives`, the result goes on the card.
    """
    folder = open_dataset(path)
    config = scored_config(folder.manifest, config)
    present, usual = folder.manifest.config(config).splits, folder.manifest.source.scored_splits
    chosen = tuple(splits or (split for split in usual if split in present))
    if not chosen or set(chosen) - set(present):
        raise DatasetFactoryError(
            f"Config {config!r} has no rows in {listing(set(chosen) - set(present) or usual)}. "
            f"Give `splits` among: {listing(present)}."
        )
    truth = folder.labels(DEFAULT)
    truth = truth.take(np.isin(truth.split, chosen))
    vocabulary = folder.manifest.vocabulary_of(config)
    scores = score_attributes(
        folder.labels(config), truth, vocabulary.seen, min_positives, vocabulary.one_of
    )
    result = AttributeEvaluation(
        **dict(scores), config=config, splits=chosen, rows=len(truth), min_positives=min_positives
    )
    if not splits and min_positives == MIN_POSITIVES:
        stored = result.model_dump(mode="json", exclude={"config"})
        record_result(path, folder, config, "attributes", stored)
    return result
