"""`audit`: the labels of a config that are most likely to be wrong."""

from itertools import compress
from pathlib import Path

import numpy as np
from pydantic import Field

from ..annotators.audit import check_auditable, out_of_fold, seen_instead, wrong_labels
from ..annotators.factored.local.fit import OutOfFoldScores
from ..annotators.factored.method import Factored
from ..annotators.features.backbone import Backbone
from ..annotators.features.devices import choose_device
from ..folder.spreadsheet import to_csv_bytes
from ..hub.access import open_dataset, record_result
from ..parallel.progress import bar
from ..schemas.errors import DatasetFactoryError, check_seed
from ..schemas.files import refuse_existing
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.record import Record
from ..schemas.vocabulary import Vocabulary
from .annotation.extraction import dataset_features
from .annotation.job import extractors_of

#: How many suspects the manifest keeps for the report.
RECORDED = 200


class Suspect(Record):
    """A label that is wrong with this `probability`.

    `instead` is the attribute that seems to be at a positive label's location, if there is one.
    """

    id: str
    split: str
    attribute: str
    given: int
    suggested: int
    probability: float
    instead: str | None = None


class SplitNoise(Record):
    """A split's wrong-label `rate`, and the wrong 0s and 1s expected among its known `labels`."""

    rate: float
    missing: float
    spurious: float
    labels: int


class Audit(Record):
    """`estimated_rate` is that of `train`, like a WALR, or of the first split that has labels."""

    config: str
    estimated_rate: float
    splits: dict[str, SplitNoise]
    suspects: tuple[Suspect, ...] = Field(repr=False)


def audit(
    path: str | Path,
    config: str = DEFAULT,
    *,
    top: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    seed: int = 0,
) -> Audit:
    """Rank the known labels of a config by how likely they are to be wrong, and estimate the rate.

    The suspects are the `top` labels. By default they are all that are more likely wrong than
    right, and at least 200. `out` is a CSV file to write them to.
    """
    target = _check_options(top, out, overwrite, seed)
    choose_device(device)
    folder = open_dataset(path)
    labels = folder.labels(config)
    labels = labels.take((labels.attributes >= 0).any(axis=1))
    check_auditable(labels)
    labels = labels.select(compress(labels.names, (labels.attributes >= 0).any(axis=0)))
    chosen = Backbone.find(str(backbone or Factored.backbone), weights, device)
    features = dataset_features(folder, extractors_of("factored", chosen)).of(labels.ids)
    vocabulary = folder.manifest.vocabulary_of(config).select(labels.names)
    predicted = out_of_fold(vocabulary, labels, features, seed, bar)
    wrong, noise = wrong_labels(predicted.scores, labels.attributes, labels.split)
    count = top or max(int((wrong > 0.5).sum()), RECORDED)
    suspects = _suspects(vocabulary, labels, predicted, wrong, max(count, RECORDED))
    result = Audit(
        config=config,
        estimated_rate=next(iter(noise.values())).rate,
        splits={split: SplitNoise(**found._asdict()) for split, found in noise.items()},
        suspects=suspects[:count],
    )
    recorded = result.replace(suspects=suspects[:RECORDED])
    record_result(
        path, folder, config, "audit", recorded.model_dump(mode="json", exclude={"config"})
    )
    if target:
        rows = (list(dict(suspect).values()) for suspect in result.suspects)
        target.write_bytes(to_csv_bytes(list(Suspect.model_fields), rows))
    return result


def _check_options(
    top: int | None, out: str | Path | None, overwrite: bool, seed: int
) -> Path | None:
    """The file to write. Mistakes are refused before the long work begins."""
    if top is not None and top < 1:
        raise DatasetFactoryError(f"`top` must be 1 or more; got {top}.")
    check_seed(seed)
    if out is None:
        return None
    target = Path(out).expanduser()
    if target.suffix.lower() != ".csv" or target.is_dir() or not target.parent.is_dir():
        raise DatasetFactoryError(f"`out` must name a .csv file in an existing folder; got {out}.")
    refuse_existing(target, overwrite)
    return target


def _suspects(
    vocabulary: Vocabulary,
    labels: Labels,
    predicted: OutOfFoldScores,
    wrong: np.ndarray,
    count: int,
) -> tuple[Suspect, ...]:
    parts = np.array([a.part or "" for a in vocabulary.attributes])
    known = np.flatnonzero(labels.attributes >= 0)
    ranked = known[np.argsort(-wrong.ravel()[known], kind="stable")[:count]]

    def suspect(row: int, column: int) -> Suspect:
        given = int(labels.attributes[row, column])
        instead = seen_instead(predicted, labels, parts, row, column) if given else None
        return Suspect(
            id=labels.ids[row],
            split=labels.split[row],
            attribute=labels.names[column],
            given=given,
            suggested=1 - given,
            probability=round(float(wrong[row, column]), 7),
            instead=None if instead is None else labels.names[instead],
        )

    return tuple(map(suspect, *np.unravel_index(ranked, wrong.shape)))
