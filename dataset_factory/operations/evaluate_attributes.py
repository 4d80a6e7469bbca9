"""`evaluate attributes`: an annotator's labels against the source's."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..evaluation.answers import score_answers
from ..evaluation.attributes import (
    MIN_POSITIVES,
    AttributeScore,
    AttributeScores,
    MeanScore,
    score_attributes,
)
from ..evaluation.summary import bounded_text
from ..folder import FolderLike
from ..folder.annotated import scored_config
from ..hub.access import open_dataset
from ..measuring.saving import record_result
from ..schemas.accuracy import Share
from ..schemas.answers import where_applicable
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import DEFAULT, SPLITS
from ..schemas.metrics import ATTRIBUTE_MEANS, ATTRIBUTE_MEASURES
from ..schemas.remake import remake_command
from ..schemas.result import Result, lines, text_table


class QuestionScore(Share):
    """The answers to one `question`, whose first `attribute` names it in the manifest."""

    question: str
    attribute: str


class NothingToScore(DatasetFactoryError):
    """No scored row has both a given label and one of the config's."""


class AttributeEvaluation(Result, AttributeScores, rows="per_attribute"):
    """Of the `rows` in the `splits`, so many are `labelled`. `overall` is of all `questions`."""

    config: str
    splits: tuple[str, ...]
    rows: int
    labelled: int
    min_positives: int
    overall: Share
    questions: tuple[QuestionScore, ...]

    def describe(self, per_attribute: bool = False) -> str:
        each = (
            [row.name, row.seen, row.positives, *_cells(row, ATTRIBUTE_MEASURES)]
            for row in self.per_attribute
        )
        questions = [[q.question, q.percent, q.interval, q.checked] for q in self.questions]
        asked = any(question.checked for question in self.questions)
        return lines(
            per_attribute
            and text_table(["attribute", "seen", "positives", *ATTRIBUTE_MEASURES.values()], each)
            + "\n",
            f"{self.config}, on {self.labelled:,} labelled rows of {' and '.join(self.splits)}. "
            "Brackets hold 95% intervals.",
            self.labelled < self.rows
            and f"{self.rows - self.labelled:,} more have no label, and these may not stand for "
            "them. `accuracy` measures on a random sample.",
            self._describe_means(),
            (self.seen.unscored or self.novel.unscored)
            and f"Unscored: fewer than {self.min_positives} known positives, or no negative.",
            asked and "\n" + text_table(["question", "right", "95% interval", "photos"], questions),
            asked and f"Answers that are right: {self.overall}",
            self.whole_images.checked
            and f"Fully labelled images with every label right: {self.whole_images}",
            self.unknown and f"Labels left unknown, which claim nothing: {self.unknown:.1%}",
        )

    def _describe_means(self) -> str:
        kinds = {"seen": self.seen, "novel": self.novel}
        kinds = {name: found for name, found in kinds.items() if found.attributes + found.unscored}
        columns = [
            [
                *_cells(found, ATTRIBUTE_MEANS),
                found.attributes,
                found.located or None,
                found.unscored,
            ]
            for found in kinds.values()
        ]
        titles = [*ATTRIBUTE_MEANS.values(), "scored", "located", "unscored"]
        rows = [row for row in zip(titles, *columns, strict=True) if any(row[1:])]
        return text_table(["", *(kinds if len(kinds) > 1 else ["all attributes"])], rows)


def _cells(found: AttributeScore | MeanScore, keys: Iterable[str]) -> list[str | None]:
    values = ((getattr(found, key), found.intervals.get(key)) for key in keys)
    return [None if value is None else bounded_text(value, ends) for value, ends in values]


def evaluate_attributes(
    path: FolderLike,
    config: str | None = None,
    *,
    splits: Sequence[str] | None = None,
    min_positives: int = MIN_POSITIVES,
) -> AttributeEvaluation:
    """Score a model's labels against those of `default`.

    With the default `splits` and `min_positives`, the result goes on the card.

    Args:
        path: A dataset folder or a Hub id.
        config: The config to score: a model's or an imported one. Needed only if several have
            scores.
        splits: The splits to score. By default the test splits, or any that the config labels if it
            has no labels for those.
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
    given, guessed = (
        truth.select(vocabulary.names).attributes,
        predicted.align(truth.ids).attributes,
    )
    if not (labelled := int((given >= 0).any(axis=1).sum())):
        raise NothingToScore(
            f"No row of {listing(chosen)} has a label to compare with. "
            "`accuracy --sample 100` draws random photos to answer, and measures the model on them."
        )
    scores = score_attributes(
        predicted,
        truth,
        vocabulary.seen,
        min_positives,
        vocabulary.one_of,
        intervals=True,
        asked=where_applicable(given, vocabulary) >= 0,
    )
    overall, each = score_answers(guessed, given, vocabulary, truth.photo)
    result = AttributeEvaluation(
        **dict(scores),
        config=config,
        splits=chosen,
        rows=len(truth),
        labelled=labelled,
        min_positives=min_positives,
        overall=overall,
        questions=[
            QuestionScore(question=question.name, attribute=question.attributes[0], **dict(share))
            for question, share in zip(vocabulary.questions, each, strict=True)
        ],
    )
    if not splits and min_positives == MIN_POSITIVES:
        stored = result.model_dump(
            mode="json", exclude={"config": True, "questions": {"__all__": {"question"}}}
        )
        arguments = {"config": config, "splits": None, "min_positives": min_positives}
        command = remake_command(evaluate_attributes, "DIR", **arguments)
        record_result(path, folder, config, "attributes", stored, command)
    return result
