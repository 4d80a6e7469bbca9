"""`audit`: the labels of a config that are most likely to be wrong."""

from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from ..annotators.audit import wrong_labels
from ..annotators.confusions import confusion_matrix
from ..annotators.features.backbone import Backbone
from ..annotators.features.cells import object_extractors
from ..annotators.features.devices import check_device
from ..annotators.features.pretrained import is_local
from ..folder import FolderLike
from ..folder.features import dataset_photos
from ..folder.spreadsheet import to_csv_bytes
from ..hub.access import open_dataset
from ..labelling.choices import choose_text_model, is_rendered
from ..measuring.saving import record_result
from ..parallel.progress import bar
from ..schemas.answers import where_applicable
from ..schemas.errors import DatasetFactoryError, check_seed
from ..schemas.files import write_atomically
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.measurements import Suspect
from ..schemas.record import Record
from ..schemas.remake import remake_command
from ..schemas.result import Result, lines, text_table
from ..schemas.vocabulary import Vocabulary
from .curation.table_output import csv_target

if TYPE_CHECKING:
    from ..annotators.factored.auditing import OutOfFold

#: How many suspects the manifest keeps for the report.
RECORDED = 200


class SplitNoise(Record):
    """A split's wrong-label `rate`, and the wrong 0s and 1s expected among its known `labels`."""

    rate: float
    missing: float
    spurious: float
    labels: int


class Audit(Result, Record, rows="suspects"):
    """`estimated_rate` is that of `train`, like a WALR, or of the first split that has labels.

    It is None for a model's labels, and `splits` is then empty: a model agrees with itself.
    """

    config: str
    estimated_rate: float | None
    splits: dict[str, SplitNoise]
    suspects: tuple[Suspect, ...] = Field(repr=False)

    def describe(self, top: int | None = None, out: str | None = None) -> str:
        # Where one option should take another's place, one line says both.
        taking = {(suspect.id, suspect.instead) for suspect in self.suspects}
        listed = [s for s in self.suspects if s.given or (s.id, s.attribute) not in taking]
        shown, found, table = top or 20, len(listed), out or "--out FILE.csv"
        header = ["id", "split", "attribute", "given", "suggested", "P(wrong)", "instead"]
        splits = (
            [split, f"{n.labels:,}", f"{n.missing:,.0f}", f"{n.spurious:,.0f}", n.rate]
            for split, n in self.splits.items()
        )
        return lines(
            text_table(header, (list(dict(row).values()) for row in listed[:shown])),
            found > shown and f"These are the first {shown} of {found:,}. {table} has all.",
            "",
            bool(self.splits)
            and text_table(["split", "known labels", "wrong 0s", "wrong 1s", "share"], splits),
            "\nThese are the mistakes that the model can see. It misses those that look right to "
            "it, so there may be many more."
            if self.splits
            else "A model made these labels, and `audit` would make the same mistakes. "
            "`accuracy` measures how many are wrong.",
        )


def audit(
    path: FolderLike,
    config: str = DEFAULT,
    *,
    top: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    text_model: str | Path = "auto",
    device: str = "auto",
    seed: int = 0,
) -> Audit:
    """Rank the labels most likely to be wrong, and estimate how many are.

    Args:
        path: A dataset folder or a Hub id.
        config: The labels to audit.
        top: How many suspects to give. By default they are all that are more likely wrong than
            right, and at least 200.
        out: A CSV file to write the suspects to.
        overwrite: Replace `out` if it exists.
        backbone: A timm model, a Hub id or a weights file. By default DINOv2-small.
        weights: A local file with the backbone's weights.
        text_model: As for `annotate`: "auto", "none", or a SigLIP's Hub id or folder.
        device: Where features are extracted.
        seed: Draws the folds.

    Command (Curate):
        dataset-factory audit DIR

    Example:
        >>> [s for s in audit("alpha", "walr-0.3").suspects if s.suggested != s.given]
    """
    # Imported here, so that `refresh` can check a stored call of this without PyTorch.
    from ..annotators.factored.auditing import check_auditable, out_of_fold
    from ..annotators.factored.method import Factored

    if top is not None and top < 1:
        raise DatasetFactoryError(f"`top` must be 1 or more; got {top}.")
    check_seed(seed)
    target = csv_target(out, overwrite)
    check_device(device)
    folder = open_dataset(path)
    folder.manifest.require_fresh([config], results=False)
    labels, vocabulary = folder.labels(config), folder.manifest.vocabulary_of(config)
    labels = replace(labels, attributes=where_applicable(labels.attributes, vocabulary))
    labels = labels.take((labels.attributes >= 0).any(axis=1))
    check_auditable(labels)
    vocabulary = _labelled(vocabulary, labels)
    labels = labels.select(vocabulary.names)
    network = Backbone.find(str(backbone or Factored.backbone), weights, device)
    rendered = is_rendered(folder.manifest)
    text = choose_text_model(rendered, Factored, vocabulary, text_model, device, "auto")
    text = text and replace(text, prompts=tuple(Factored.prompts(vocabulary)))
    extractors = Factored.extractors(network, text) | object_extractors(folder.manifest.of_objects)
    found = dataset_photos(folder).only(labels.ids).features(extractors)
    predicted = out_of_fold(vocabulary, labels, found.of(labels.ids), seed, bar, found.text)
    groups = vocabulary.one_of_columns
    wrong, noise = wrong_labels(
        predicted.scores, labels.attributes, labels.split, groups, confusion_matrix(vocabulary)
    )
    count = top or max(int((wrong > 0.5).sum()), RECORDED)
    suspects = _suspects(vocabulary, labels, predicted, wrong, max(count, RECORDED))
    record = folder.manifest.config(config)
    if "scores" in record.columns or (record.counts and record.counts.model):
        noise = {}
    result = Audit(
        config=config,
        estimated_rate=next((own.rate for own in noise.values()), None),
        splits={split: SplitNoise(**own._asdict()) for split, own in noise.items()},
        suspects=suspects[:count],
    )
    command = remake_command(
        audit,
        "DIR",
        config=config,
        top=None,
        out=None,
        backbone=_as_named(backbone),
        weights=weights and Path(weights),
        text_model=_as_named(text_model),
        seed=seed,
    )
    kept = result.replace(suspects=suspects[:RECORDED]).model_dump(mode="json", exclude={"config"})
    record_result(path, folder, config, "audit", kept, command)
    if target:
        rows = (list(dict(suspect).values()) for suspect in result.suspects)
        write_atomically(target, to_csv_bytes(list(Suspect.model_fields), rows))
    return result


def _as_named(model: str | Path | None) -> str | Path | None:
    """A model as a remake command names it: a `Path` if it is a local one."""
    return model and (Path(model) if is_local(str(model)) else str(model))


def _labelled(vocabulary: Vocabulary, labels: Labels) -> Vocabulary:
    """The attributes that have labels, with the rest of their `one_of` groups, all as seen."""
    known = set(compress(labels.names, (labels.attributes >= 0).any(axis=0)))
    known.update(*(group for group in vocabulary.one_of if known.intersection(group)))
    return vocabulary.select(filter(known.__contains__, vocabulary.names)).with_seen(known)


def _suspects(
    vocabulary: Vocabulary, labels: Labels, predicted: "OutOfFold", wrong: np.ndarray, count: int
) -> tuple[Suspect, ...]:
    from ..annotators.factored.auditing import seen_instead

    parts = np.array([a.part or "" for a in vocabulary.attributes])
    groups = {column: group for group in vocabulary.one_of_columns for column in group}
    known = np.flatnonzero(labels.attributes >= 0)
    ranked = known[np.argsort(-wrong.ravel()[known], kind="stable")[:count]]

    def suspect(row: int, column: int) -> Suspect:
        given, probability = int(labels.attributes[row, column]), float(wrong[row, column])
        instead, belief = None, probability
        if given and column in groups:
            # A value goes only if another takes its place, so the group keeps exactly one.
            others = [other for other in groups[column] if other != column]
            shares = predicted.scores[row, others] + 1e-12
            instead, belief = others[shares.argmax()], probability * shares.max() / shares.sum()
        elif given:
            instead = seen_instead(predicted, labels, parts, row, column)
        return Suspect(
            id=labels.ids[row],
            split=labels.split[row],
            attribute=labels.names[column],
            given=given,
            suggested=1 - given if belief > 0.5 else given,
            probability=round(probability, 7),
            instead=None if instead is None else labels.names[instead],
        )

    return tuple(map(suspect, *np.unravel_index(ranked, wrong.shape)))
