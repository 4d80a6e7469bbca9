"""`suggest`: the photos that are most worth answering next."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ..folder import Folder, FolderLike
from ..folder.annotated import usual_model
from ..parallel.progress import note
from ..schemas.answers import answered
from ..schemas.errors import DatasetFactoryError, check_range, check_seed
from ..schemas.guesses import Guesses
from ..schemas.manifest import DEFAULT
from ..schemas.result import Result, lines
from .checking.comparison import Comparison
from .checking.doubts import most_doubtful, ranked
from .fill import FILLED

#: A batch is chosen by one model, and so gains little by being longer.
MAX_COUNT = 2000


@dataclass(frozen=True)
class Suggestions(Result):
    """`ids` has the most useful first. `unlabelled` counts the train rows that lack a label.

    `questions` has, for each doubtful photo, the questions to answer on it.
    """

    ids: list[str]
    unlabelled: int
    questions: dict[str, list[str]] = field(default_factory=dict)

    def table_rows(self) -> object:
        return [
            {"id": row} | ({"questions": self.questions[row]} if self.questions else {})
            for row in self.ids
        ]

    def describe(self, doubtful: bool = False) -> str:
        if doubtful:
            return lines(*("\t".join([row, *asked]) for row, asked in self.questions.items()))
        return lines(*self.ids)


def suggest(
    path: FolderLike,
    count: int = 50,
    *,
    doubtful: bool = False,
    config: str | None = None,
    text_model: str | Path = "auto",
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    seed: int = 0,
) -> Suggestions:
    """Name the photos that are most worth answering next.

    These are train photos that the model is unsure of, and unlike one another. That works from no
    labels at all. After `fill --accuracy`, they are the photos with answers that it left unknown,
    the most doubtful first. Nothing changes but the cache of features.

    Args:
        path: A dataset folder with images.
        count: The most ids to give.
        doubtful: Name the model's answers that are likeliest to be wrong, in any split: each
            photo, and then its questions.
        config: The model's config for `doubtful`, as for `fill`.
        text_model, backbone, weights, device: The models, as for `annotate`.
        seed: Seeds the model.

    Command (Label):
        dataset-factory suggest DIR

    Example:
        >>> dataset_factory.suggest("shoes", 20).ids[0]
        'boots/17.jpg'
    """
    check_range(count, 1, MAX_COUNT, "`count`")
    check_seed(seed)
    folder = Folder.open(path)
    labels = folder.labels(DEFAULT)
    unlabelled = int((labels.attributes[labels.split == "train"] < 0).any(axis=1).sum())
    if config and not doubtful:
        raise DatasetFactoryError("`config` goes with `doubtful=True`.")
    if doubtful:
        found = most_doubtful(folder, usual_model(folder.manifest, config), count)
        return Suggestions(list(found), unlabelled, found)
    if found := _left_by_fill(folder, count):
        return Suggestions(list(found), unlabelled, found)
    if not unlabelled:
        note("No train photo is left to label.")
        return Suggestions([], 0)
    from ..labelling.suggesting import Suggester

    suggester = Suggester(
        folder, seed, text_model=text_model, backbone=backbone, weights=weights, device=device
    )
    return Suggestions(suggester.choose(labels, suggester.predict(labels), count), unlabelled)


def _left_by_fill(folder: Folder, count: int) -> dict[str, list[str]]:
    """The answers that `fill --accuracy` didn't keep, and that nobody has given since."""
    filled = folder.manifest.configs.get(FILLED)
    settings = filled.provenance.settings if filled and filled.provenance.kind == "fill" else {}
    if not settings.get("accuracy") or settings["model"] not in folder.manifest.configs:
        return {}
    compared, labels = Comparison.of(folder, str(settings["model"])), folder.labels(FILLED)
    kept = Guesses.of(replace(labels, scores=labels.attributes * 1.0), compared.given).labels
    return ranked(compared, count, ~answered(kept, compared.vocabulary))
