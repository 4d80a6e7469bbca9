"""The GZSL protocol on arrays: fit on the train rows, and score on the two test splits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from ...annotators.features.devices import on_cpu
from ...parallel.machine import affordable_workers, check_workers
from ...parallel.processes import spread_locally
from ...schemas.errors import DatasetFactoryError, check_choice, listing
from ...schemas.manifest import SPLITS
from ...schemas.method_settings import settings_by_method
from ...schemas.name_tables import MethodTable
from ...schemas.record import Record
from .. import accuracy
from ..arrays import class_labels, finite_matrix
from ..summary import Replicates, intervals, mean_replicates, means, replicates_of, seed_range
from .classifier import FEW_ROWS, SCHEDULES, ZeroShotClassifier

#: A new method is one module and one line here.
METHODS = {
    "eszsl": ".eszsl:Eszsl",
    "ale": ".gzsl.ale:Ale",
    "cada-vae": ".gzsl.cada_vae:CadaVae",
    "tf-vaegan": ".gzsl.tf_vaegan:TfVaegan",
}
TABLE = MethodTable(
    "GZSL method",
    "dataset_factory.gzsl",
    "dataset_factory.evaluation",
    ".gzsl.classifier:ZeroShotClassifier",
    METHODS,
)
CURVE_POINTS = 100
_WORKER_BYTES = 700 << 20


class Gain(Record):
    """Points of each figure above a baseline, and intervals of those paired differences."""

    points: dict[str, float]
    intervals: dict[str, float]


class GzslScores(Record):
    """One method's figures in percent, as means over `seeds`.

    `intervals` are the half widths of 95% intervals, over the seeds and the `tested` images.
    `curve` is the mean seen-unseen curve. `runs` and `settings` hold each seed's figures and what
    it chose on held-out classes.
    """

    zsl: float
    seen: float
    unseen: float
    harmonic: float
    calibrated_harmonic: float
    ausuc: float
    intervals: dict[str, float]
    seeds: int
    curve: dict[str, list[float]]
    runs: list[dict[str, float]]
    settings: list[dict[str, float]]
    tested: int
    gain: Gain | None = None
    replicates: Replicates = Field(default={}, exclude=True, repr=False)

    def against(self, baseline: "GzslScores") -> "GzslScores":
        pairs = zip(self.runs, baseline.runs, strict=True)
        gains = [{key: ours[key] - theirs[key] for key in ours} for ours, theirs in pairs]
        replicates = {
            key: np.subtract(ours, baseline.replicates[key]).tolist()
            for key, ours in self.replicates.items()
        }
        return self.replace(gain=Gain(points=means(gains), intervals=intervals(gains, replicates)))


class Method(NamedTuple):
    """A method's class, and the settings that the user gave it."""

    kind: type[ZeroShotClassifier]
    settings: dict[str, Any]


class _Run(NamedTuple):
    figures: dict[str, float]
    settings: dict[str, float]
    curve: accuracy.Curve
    replicates: Replicates


def load_methods(
    methods: Iterable[str | type], settings: Mapping[str, Any] | None = None
) -> dict[str, Method]:
    """Find each method and check its settings, so that a mistake shows before any long work."""
    kinds = {TABLE.name_of(method): method_class(method) for method in methods}
    own = settings_by_method(settings, {n: kind.setting_types() for n, kind in kinds.items()})
    return {name: Method(kind, kind.parse_settings(own[name])) for name, kind in kinds.items()}


def method_class(method: str | type) -> type[ZeroShotClassifier]:
    return TABLE.load(method)


def score_gzsl(
    features: ArrayLike,
    labels: ArrayLike,
    split: ArrayLike,
    signatures: ArrayLike,
    *,
    methods: Iterable[str | type] = tuple(METHODS),
    settings: Mapping[str, Any] | None = None,
    seeds: int = 3,
    seed: int = 0,
    schedule: str = "default",
    device: str = "auto",
    workers: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, GzslScores]:
    """Fit each method on the train rows, and score it on all others.

    Args:
        features: (N, D).
        labels: (N,) indices of signatures. A class without rows takes no part.
        split: (N,) "train", "test_seen" or "test_unseen".
        signatures: (classes, A), with NaN for unknown.
        methods: Names, "package.module:Class" or subclasses of `ZeroShotClassifier`.
        settings: By KEY for every method that declares it, or by METHOD.KEY for one.
        seeds: How many seeds to run.
        seed: The first of them.
        schedule: "default", or "paper" for the published sizes and epochs.
        device: Where the generative methods run.
        workers: Processes. By default the slow methods get one per core.
        progress: Is told of each share of the work done.

    Example:
        >>> score_gzsl(features, labels, split, signatures, methods=["ale"])["ale"].harmonic
    """
    check_choice(schedule, SCHEDULES, "schedule")
    check_workers(workers)
    loaded, chosen_seeds = load_methods(methods, settings), seed_range(seeds, seed)
    features, signatures = finite_matrix(features, "features"), np.asarray(signatures)
    labels = class_labels(labels, len(features), len(signatures))
    train = check_splits(labels, np.asarray(split), range(len(signatures)))
    classes, labels = np.unique(labels, return_inverse=True)
    training = features[train], labels[train], signatures[classes]
    test, tasks = (features[~train], labels[~train]), list(product(loaded, chosen_seeds))

    def run(task: tuple[str, int], advance: Callable[[float], None] = lambda share: None) -> _Run:
        kind, own = loaded[task[0]]
        model = kind(task[1], schedule, device, advance).with_settings(own)
        return _test(model.fit(*training), *test)

    def advance(share: float) -> None:
        progress(share / len(tasks))

    apart, runs = [task for task in tasks if workers or loaded[task[0]].kind.slow], {}
    # Two runs on few rows are over before a worker has imported PyTorch.
    least = 3 if train.sum() <= FEW_ROWS and not workers else 2
    if len(apart) >= least and (count := workers or _workers(features, schedule, device)) > 1:
        for task, found in spread_locally(lambda: run, apart, count):
            runs[task] = found
            advance(1)
    runs |= {task: run(task, advance) for task in tasks if task not in runs}
    tested = [int((np.asarray(split) == name).sum()) for name in SPLITS[1:]]
    return {name: _summary([runs[name, s] for s in chosen_seeds], tested) for name in loaded}


def _workers(features: np.ndarray, schedule: str, device: str) -> int:
    """One worker per core, or a single one on a GPU.

    The paper's schedule also runs in this process: its wide layers use every core, and its long
    runs must show their progress.
    """
    if schedule == "paper" or not on_cpu(device):
        return 1
    return affordable_workers(_WORKER_BYTES + 4 * features.nbytes)


def check_splits(labels: np.ndarray, split: np.ndarray, names: Sequence[object]) -> np.ndarray:
    """Refuse splits that are unfit for GZSL, and return the mask of the train rows.

    `names` are the class names, for messages.
    """
    if split.shape != labels.shape or not np.isin(split, SPLITS).all():
        raise DatasetFactoryError(f"Each row's split must be one of {listing(SPLITS)}.")
    train, seen, unseen = classes = [set(labels[split == name]) for name in SPLITS]
    if empty := [name for name, found in zip(SPLITS, classes, strict=True) if not found]:
        raise DatasetFactoryError(
            f"GZSL needs images in all three splits, and there is none in {listing(empty)}."
        )
    for stray, problem in (
        (seen - train, "test_seen images but no train image"),
        (unseen & train, "test_unseen images and train images too"),
    ):
        if stray:
            raise DatasetFactoryError(
                f"These classes have {problem}: {listing(names[i] for i in sorted(stray))}. "
                "Correct the splits."
            )
    return split == "train"


def _test(model: ZeroShotClassifier, features: np.ndarray, labels: np.ndarray) -> _Run:
    scores = model.decision_function(features)
    return _Run(
        _figures(model, scores, labels),
        {**model.settings_, "gamma": model.gamma_},
        accuracy.seen_unseen_curve(scores, labels, model.seen_),
        replicates_of(lambda rows: _figures(model, scores[rows], labels[rows]), labels),
    )


def _figures(model: ZeroShotClassifier, scores: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    test = scores, labels, model.seen_
    seen, unseen = accuracy.seen_unseen(*test)
    figures: dict[str, SupportsFloat] = {
        "zsl": accuracy.zero_shot_accuracy(*test),
        "seen": seen,
        "unseen": unseen,
        "harmonic": accuracy.harmonic_mean(seen, unseen),
        "calibrated_harmonic": accuracy.harmonic_mean(*accuracy.seen_unseen(*test, model.gamma_)),
        "ausuc": accuracy.seen_unseen_curve(*test).area,
    }
    return {key: 100 * float(value) for key, value in figures.items()}


def _summary(runs: list[_Run], tested: list[int]) -> GzslScores:
    """`tested` counts the test images of seen classes, and of unseen ones."""
    replicates = mean_replicates([run.replicates for run in runs])
    figures = [run.figures for run in runs]
    return GzslScores(
        **means(figures),
        intervals=intervals(figures, replicates, min(tested)),
        tested=sum(tested),
        replicates=replicates,
        seeds=len(runs),
        curve=_mean_curve([run.curve for run in runs]),
        runs=figures,
        settings=[run.settings for run in runs],
    )


def _mean_curve(curves: list[accuracy.Curve]) -> dict[str, list[float]]:
    """The mean of points at even steps along each curve, from all-seen to all-unseen."""
    points = []
    for curve in curves:
        way = curve.unseen - curve.seen
        steps = np.linspace(way[0], way[-1], CURVE_POINTS)
        points.append([np.interp(steps, way, side) for side in (curve.seen, curve.unseen)])
    seen, unseen = (100 * np.mean(points, axis=0)).round(2).tolist()
    return {"seen": seen, "unseen": unseen}
