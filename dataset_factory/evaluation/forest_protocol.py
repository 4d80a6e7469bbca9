"""The forest's protocol on arrays: cross-validation, shots, and accuracy on the unseen classes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from ..annotators.validation_rows import place_in_class
from ..schemas.errors import DatasetFactoryError, check_choice, check_range
from ..schemas.record import Record
from .accuracy import class_accuracy
from .forest import VARIANTS, ZeroShotForest
from .score_classifier import Dap
from .summary import Replicates, intervals, mean_replicates, means, replicates_of, seed_range

METHODS = ("dap", *VARIANTS)
FLIPS = (0.0, 0.15, 0.3, 0.45)
SIGNATURE_WEIGHTS = (1.0, 0.75, 0.5, 0.25, 0.0)
FOLDS = 4
#: The most classes that stand in for the unseen ones in a fold.
FOLD_CLASSES = 10
#: The trees of each forest during cross-validation, at most.
CV_TREES = 25

Setting = float | Literal["cv"]
#: One seed's figures, the settings that it chose, and its replicates.
_Run = tuple[dict[str, float], dict[str, float], Replicates]


class Scored(NamedTuple):
    """Images' attribute `scores` (N, A) and their `labels` (N,), which index the signatures."""

    scores: np.ndarray
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> "Scored":
        return Scored(self.scores[rows], self.labels[rows])

    def among(self, classes: np.ndarray) -> "Scored":
        """The rows of these sorted classes, with labels that index `classes`."""
        some = self.take(np.isin(self.labels, classes))
        return Scored(some.scores, np.searchsorted(classes, some.labels))


@dataclass(frozen=True)
class ForestTask:
    """Binary `signatures` (classes, A), and validation images with their `truth` (V, A).

    The validation images are of seen classes, and the detectors didn't train on them. `unseen`
    holds the sorted indices of the classes to tell apart.
    """

    signatures: np.ndarray
    unseen: np.ndarray
    validation: Scored
    truth: np.ndarray

    @property
    def inputs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.signatures[self.unseen], self.validation.scores, self.truth


class ForestScores(Record):
    """One method's accuracy in percent, as the mean over `seeds`, with its 95% half width."""

    zsl: float
    intervals: dict[str, float]
    seeds: int
    tested: int
    runs: list[dict[str, float]]
    settings: list[dict[str, float]]


def choose_flip(forest: ZeroShotForest, task: ForestTask) -> float:
    """Choose the best of `FLIPS`, by treating groups of validation classes as if unseen."""
    classes = np.random.default_rng(forest.seed).permutation(np.unique(task.validation.labels))
    if len(classes) < 4:
        raise DatasetFactoryError(
            "Cross-validating the flip share takes validation images of 4 or more classes, and "
            f"there are {len(classes)}. Give `flip` a number."
        )
    totals = np.zeros(len(FLIPS))
    for fold in np.array_split(
        classes[: FOLDS * FOLD_CLASSES], max(2, min(FOLDS, len(classes) // 5))
    ):
        rest = ~np.isin(task.validation.labels, fold)
        inner = ForestTask(
            task.signatures, np.sort(fold), task.validation.take(rest), task.truth[rest]
        )
        test = task.validation.among(inner.unseen)
        totals += [
            _accuracy(_cv_forest(forest, flip=flip).fit(*inner.inputs), test) for flip in FLIPS
        ]
    return FLIPS[totals.argmax()]


def choose_signature_weight(forest: ZeroShotForest, task: ForestTask, shots: Scored) -> float:
    """The best of `SIGNATURE_WEIGHTS` by cross-validation over the shots."""
    folds = min(FOLDS, np.bincount(shots.labels).min())
    if folds < 2:
        raise DatasetFactoryError(
            "Cross-validating λ takes 2 or more shots. Give `signature_weight` a number."
        )
    fold_of = _random_places(shots.labels, forest.seed) % folds
    totals = np.zeros(len(SIGNATURE_WEIGHTS))
    for fold in range(folds):
        given, held = shots.take(fold_of != fold), shots.take(fold_of == fold)
        forests = (_cv_forest(forest, signature_weight=weight) for weight in SIGNATURE_WEIGHTS)
        totals += [_accuracy(trial.fit(*task.inputs, given), held) for trial in forests]
    return SIGNATURE_WEIGHTS[totals.argmax()]


def score_forests(
    task: ForestTask,
    test: Scored,
    *,
    methods: Iterable[str] = METHODS,
    seeds: int = 3,
    seed: int = 0,
    trees: int = 100,
    flip: Setting = 0.0,
    shots: int = 0,
    signature_weight: Setting = "cv",
    keep: Callable[[ZeroShotForest], None] = lambda forest: None,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, ForestScores]:
    """Score each method on `test`, the images of the unseen classes, with the seeds from `seed` on.

    Args:
        task: The signatures and the validation images.
        test: The scores and classes of the test images.
        methods: Among `METHODS`.
        seeds: How many seeds to run.
        seed: The first of them.
        trees: For each unseen class.
        flip: The share of positive signature bits to doubt, or "cv".
        shots: Images of each class that each seed moves from `test` to the forests' training.
        signature_weight: λ, the signatures' weight beside the shots, or "cv".
        keep: Is handed each fitted forest.
        progress: Is told of each share of the work done.

    Example:
        >>> task = ForestTask(signatures, unseen, Scored(scores, classes), truth)
        >>> score_forests(task, Scored(test_scores, test_classes))["propagated"].zsl
    """
    methods, chosen_seeds = tuple(dict.fromkeys(methods)), seed_range(seeds, seed)
    for method in methods:
        check_choice(method, METHODS, "method")
    test = test.among(task.unseen)
    fewest = np.bincount(test.labels, minlength=len(task.unseen)).min()
    check_range(shots, 0, max(fewest - 1, 0), "The shots, which must leave an image of each class,")

    def advance(share: float) -> None:
        progress(share / (len(methods) * seeds))

    def run(method: str, seed: int) -> _Run:
        given = _random_places(test.labels, seed) < shots
        if method == "dap":
            advance(1)
            return _tested(Dap().fit(*task.inputs), test.take(~given), {})
        forest, examples = ZeroShotForest(method, trees, seed=seed), None
        forest.flip = choose_flip(forest, task) if flip == "cv" else flip
        settings = {"flip": forest.flip}
        if shots:
            examples, weight = test.take(given), signature_weight
            weight = choose_signature_weight(forest, task, examples) if weight == "cv" else weight
            forest.signature_weight = settings["signature_weight"] = weight
        keep(forest.fit(*task.inputs, examples, advance))
        return _tested(forest, test.take(~given), settings)

    tested = len(test.labels) - shots * len(task.unseen)
    return {method: _summary([run(method, s) for s in chosen_seeds], tested) for method in methods}


def _random_places(labels: np.ndarray, seed: int) -> np.ndarray:
    return place_in_class(labels, np.random.default_rng(seed).random(len(labels)))


def _cv_forest(forest: ZeroShotForest, **changes: Any) -> ZeroShotForest:
    return replace(forest, trees=min(forest.trees, CV_TREES), **changes)


def _accuracy(model: Dap | ZeroShotForest, test: Scored) -> float:
    return class_accuracy(model.decision_function(test.scores), test.labels)


def _tested(model: Dap | ZeroShotForest, test: Scored, settings: dict[str, float]) -> _Run:
    scores = model.decision_function(test.scores)

    def measure(rows: np.ndarray | slice) -> dict[str, float]:
        return {"zsl": 100 * class_accuracy(scores[rows], test.labels[rows])}

    return measure(slice(None)), settings, replicates_of(measure, test.labels)


def _summary(runs: list[_Run], tested: int) -> ForestScores:
    figures, settings, replicates = map(list, zip(*runs, strict=True))
    return ForestScores(
        **means(figures),
        intervals=intervals(figures, mean_replicates(replicates), tested),
        tested=tested,
        seeds=len(runs),
        runs=figures,
        settings=settings,
    )
