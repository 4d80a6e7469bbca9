"""Time ESZSL, ALE and the forest beside their plain versions.

    python benchmarks/evaluator_speed.py DIR [--only eszsl|ale|forest]

DIR is a dataset with features and a config that has scores, such as AwA after
`annotate --method linear`. ESZSL runs on random features of CUB's size.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from plain_evaluators import PlainForest, ale_steps, eszsl_grid

from dataset_factory import Folder
from dataset_factory.evaluation import eszsl
from dataset_factory.evaluation.accuracy import class_accuracy
from dataset_factory.evaluation.arrays import unit_rows, unit_signatures
from dataset_factory.evaluation.forest import ZeroShotForest
from dataset_factory.evaluation.gzsl import ale
from dataset_factory.evaluation.gzsl.task import Task, validation_task
from dataset_factory.folder.annotated import scored_config
from dataset_factory.measuring.forest_inputs import forest_task
from dataset_factory.measuring.gzsl_inputs import image_features

T = TypeVar("T")
PLAIN_RATES = (0.01, 0.03, 0.1, 0.3)


def timed(work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def report(what: str, plain: float, ours: float, agreement: str) -> None:
    print(f"{what}: plain {plain:.2f} s, ours {ours:.3f} s, {plain / ours:.1f}x; {agreement}")


def time_eszsl(folder: Folder) -> None:
    rng = np.random.default_rng(0)
    signatures, mixing = unit_rows(rng.random((200, 312)) ** 4), rng.normal(size=(312, 2048))

    def draw(rows: int, signatures: np.ndarray) -> Task:
        labels = np.arange(rows) % len(signatures)
        features = (signatures @ mixing)[labels] + 8 * rng.normal(size=(rows, 2048))
        return Task(features.clip(0).astype(np.float32), labels, signatures)

    task, test, grid = (
        draw(7057, signatures[:150]),
        draw(2355, signatures[150:]),
        eszsl.POWERS_OF_TEN,
    )
    ours, found = timed(lambda: eszsl.RidgeSolver(task).accuracies(test, grid))
    plain, expected = timed(lambda: eszsl_grid(task, test, grid))
    difference = f"accuracies differ by at most {np.abs(found - expected).max():.0e}"
    report(f"ESZSL, {found.size} pairs at 7,057 x 2,048", plain, ours, difference)


def trace(rounds: Iterator[np.ndarray], count: int, test: Task) -> np.ndarray:
    """(count, 2): the training time so far and the held-out accuracy."""
    points, seconds = [], 0.0
    for _ in range(count):
        took, weights = timed(lambda: next(rounds))
        seconds += took
        scores = test.features @ (weights @ test.signatures.T)
        points.append((seconds, class_accuracy(scores, test.labels)))
    return np.array(points)


def time_ale(folder: Folder) -> None:
    """Each side takes its best rate. Accuracy is the mean of three seeds, round by round."""
    labels = folder.labels()
    labels = labels.take(labels.split == "train")
    signatures = unit_signatures(folder.class_matrix(), np.unique(labels.label)).astype(np.float32)
    whole = Task(unit_rows(image_features(folder, labels.ids)[0]), labels.label, signatures)
    validation = validation_task(whole, np.random.default_rng(0))
    task, test, samples = validation.task, validation.unseen, ale.ROUND * ale.BATCH

    def mean_trace(start: Callable[..., Iterator[np.ndarray]], *settings: float) -> np.ndarray:
        return np.mean([trace(start(task, *settings, seed), 60, test) for seed in range(3)], axis=0)

    ours = [mean_trace(ale.sgd_rounds, rate) for rate in ale.PRESETS["default"].rates]
    plain = [mean_trace(ale_steps, rate, samples) for rate in PLAIN_RATES]
    best = [np.concatenate(side)[:, 1].max() for side in (plain, ours)]
    goal = min(best) - 0.005
    first = [min(t for t, a in np.concatenate(side) if a >= goal) for side in (plain, ours)]
    agreement = f"best accuracy {best[0]:.1%} and {best[1]:.1%}"
    report(f"ALE, to {goal:.1%} on held-out classes", first[0], first[1], agreement)


def time_forest(folder: Folder) -> None:
    """Growing 100 trees for each class, and classifying the test images."""
    task, test = forest_task(folder, scored_config(folder.manifest, None), protocol="paper")
    test = test.among(task.unseen)

    def run_ours() -> np.ndarray:
        return ZeroShotForest().fit(*task.inputs).decision_function(test.scores)

    cold, (warm, found) = timed(run_ours)[0], timed(run_ours)
    plain, expected = timed(lambda: PlainForest(*task.inputs, 0).class_scores(test.scores, 100))
    accuracies = " and ".join(f"{class_accuracy(s, test.labels):.1%}" for s in (expected, found))
    agreement = (
        f"accuracy {accuracies}, r = {np.corrcoef(found.ravel(), expected.ravel())[0, 1]:.3f}"
    )
    report(f"Forest, {len(task.unseen)} classes, with compilation", plain, cold, agreement)
    report(f"Forest, {len(task.unseen)} classes, compiled", plain, warm, agreement)


def main() -> None:
    benchmarks = {"eszsl": time_eszsl, "ale": time_ale, "forest": time_forest}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", metavar="DIR")
    parser.add_argument("--only", choices=benchmarks, action="append")
    args = parser.parse_args()
    for name in args.only or benchmarks:
        benchmarks[name](Folder.open(args.path))


if __name__ == "__main__":
    main()
