"""The GZSL protocol on arrays: fit on the train rows, and score on the two test splits."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from ...parallel.machine import affordable_workers, check_workers
from ...parallel.processes import spread_locally
from ...schemas.errors import DatasetFactoryError, check_choice, listing
from ...schemas.manifest import SPLITS
from ...schemas.name_tables import MethodTable
from ...schemas.record import Record
from .. import accuracy
from ..arrays import class_labels, finite_matrix
from ..summary import intervals, means, seed_range
from .classifier import SCHEDULES, ZeroShotClassifier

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
#: The methods whose runs are worth the start of a process.
SLOW = ("cada-vae", "tf-vaegan")
CURVE_POINTS = 100
_WORKER_BYTES = 700 << 20


class Gain(Record):
    """Points of each figure above a baseline, and intervals from the differences seed by seed."""

    points: dict[str, float]
    intervals: dict[str, float]


class GzslScores(Record):
    """One method's figures in percent, as means over `seeds`.

    `intervals` are the half widths of 95% intervals. `curve` is the first seed's seen-unseen
    curve. `runs` and `settings` hold each seed's figures and what it chose on held-out classes.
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
    gain: Gain | None = None

    def against(self, baseline: "GzslScores") -> "GzslScores":
        pairs = zip(self.runs, baseline.runs, strict=True)
        gains = [{key: ours[key] - theirs[key] for key in ours} for ours, theirs in pairs]
        return self.replace(gain=Gain(points=means(gains), intervals=intervals(gains)))


class _Run(NamedTuple):
    figures: dict[str, float]
    settings: dict[str, float]
    curve: accuracy.Curve


def check_options(
    methods: Iterable[str], schedule: str = "default", workers: int | None = None
) -> None:
    """Cheap enough to call before features are extracted, which may take minutes."""
    for name in methods:
        check_choice(name, METHODS, "GZSL method")
    check_choice(schedule, SCHEDULES, "schedule")
    check_workers(workers)


def method_class(name: str) -> type[ZeroShotClassifier]:
    return TABLE.load(name)


def score_gzsl(
    features: ArrayLike,
    labels: ArrayLike,
    split: ArrayLike,
    signatures: ArrayLike,
    *,
    methods: Iterable[str] = tuple(METHODS),
    seeds: int = 3,
    seed: int = 0,
    schedule: str = "default",
    device: str = "auto",
    workers: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, GzslScores]:
    """Score each method with the seeds from `seed` on.

    `features` is (N, D), `labels` (N,) indexes `signatures` (classes, A), which has NaN for
    unknown, and `split` (N,) names each row's split. A class without rows takes no part.
    The slow methods run in `workers` processes, by default one per core. The paper's schedule
    stays in this one: its wide layers use every core, and its long runs must show their progress.
    """
    methods, chosen_seeds = tuple(dict.fromkeys(methods)), seed_range(seeds, seed)
    check_options(methods, schedule, workers)
    features, signatures = finite_matrix(features, "features"), np.asarray(signatures)
    labels = class_labels(labels, len(features), len(signatures))
    train = check_splits(labels, np.asarray(split), range(len(signatures)))
    classes, labels = np.unique(labels, return_inverse=True)
    training = features[train], labels[train], signatures[classes]
    test, tasks = (features[~train], labels[~train]), list(product(methods, chosen_seeds))

    def run(task: tuple[str, int], advance: Callable[[float], None] = lambda share: None) -> _Run:
        model = method_class(task[0])(task[1], schedule, device, advance)
        return _test(model.fit(*training), *test)

    def advance(share: float) -> None:
        progress(share / len(tasks))

    slow, runs = [task for task in tasks if task[0] in SLOW], {}
    if workers is None:
        each = _WORKER_BYTES + 4 * features.nbytes
        workers = 1 if schedule == "paper" else affordable_workers(each)
    if min(workers, len(slow)) > 1:
        for task, found in spread_locally(lambda: run, slow, workers):
            runs[task] = found
            advance(1)
    runs |= {task: run(task, advance) for task in tasks if task not in runs}
    return {name: _summary([runs[name, s] for s in chosen_seeds]) for name in methods}


def check_splits(labels: np.ndarray, split: np.ndarray, names: Sequence[object]) -> np.ndarray:
    """The mask of the train rows, if the splits are fit for GZSL. `names` are for messages."""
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
    test = model.decision_function(features), labels, model.seen_
    seen, unseen = accuracy.seen_unseen(*test)
    curve = accuracy.seen_unseen_curve(*test)
    figures: dict[str, SupportsFloat] = {
        "zsl": accuracy.zero_shot_accuracy(*test),
        "seen": seen,
        "unseen": unseen,
        "harmonic": accuracy.harmonic_mean(seen, unseen),
        "calibrated_harmonic": accuracy.harmonic_mean(*accuracy.seen_unseen(*test, model.gamma_)),
        "ausuc": curve.area,
    }
    settings = {**model.settings_, "gamma": model.gamma_}
    return _Run({key: 100 * float(value) for key, value in figures.items()}, settings, curve)


def _summary(runs: list[_Run]) -> GzslScores:
    figures = [run.figures for run in runs]
    return GzslScores(
        **means(figures),
        intervals=intervals(figures),
        seeds=len(runs),
        curve=_thinned(runs[0].curve),
        runs=figures,
        settings=[run.settings for run in runs],
    )


def _thinned(curve: accuracy.Curve) -> dict[str, list[float]]:
    """Points at even steps along the curve, with both of its ends."""
    way = curve.unseen - curve.seen
    points = np.unique(np.searchsorted(way, np.linspace(way[0], way[-1], CURVE_POINTS)))
    return {
        side: (100 * getattr(curve, side)[points]).round(2).tolist() for side in ("seen", "unseen")
    }
