"""`suggest`: the photos whose labels would teach the model most."""

from dataclasses import dataclass
from pathlib import Path

from ..folder import Folder, FolderLike
from ..parallel.progress import note
from ..schemas.errors import check_range, check_seed
from ..schemas.manifest import DEFAULT
from ..schemas.result import Result, lines

#: A batch is chosen by one model, and so gains little by being longer.
MAX_COUNT = 2000


@dataclass(frozen=True)
class Suggestions(Result):
    """`ids` has the most useful first. `unlabelled` counts the train rows that lack a label."""

    ids: list[str]
    unlabelled: int

    def table_rows(self) -> object:
        return [{"id": row} for row in self.ids]

    def describe(self) -> str:
        return lines(*self.ids)


def suggest(
    path: FolderLike,
    count: int = 50,
    *,
    text_model: str | Path = "auto",
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    seed: int = 0,
) -> Suggestions:
    """Choose train photos to label: those that the model is least sure of, unlike one another.

    It works from no labels at all, and changes nothing but the cache of features.

    Args:
        path: A dataset folder with images.
        count: The most ids to give.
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
    if not unlabelled:
        note("No train photo is left to label.")
        return Suggestions([], 0)
    from ..labelling.suggesting import Suggester

    suggester = Suggester(
        folder, seed, text_model=text_model, backbone=backbone, weights=weights, device=device
    )
    return Suggestions(suggester.choose(labels, suggester.predict(labels), count), unlabelled)
