"""ESZSL, ALE and the zero-shot forest as their papers state them, to measure ours against."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import xlogy

from dataset_factory.evaluation.accuracy import class_accuracy
from dataset_factory.evaluation.gzsl.task import Task


def eszsl_grid(task: Task, test: Task, penalties: Sequence[float]) -> np.ndarray:
    """One solve for each pair of penalties. The products that no penalty changes are made once."""
    x, s = task.features.astype(float), task.signatures[task.seen].astype(float)
    gram, target, held = x.T @ x, x.T @ s[task.seen_labels], test.features.astype(float)
    grid = np.empty((len(penalties), len(penalties)))
    for i, j in np.ndindex(grid.shape):
        left = np.linalg.solve(gram + penalties[i] * np.eye(len(gram)), target)
        weights = np.linalg.solve(s.T @ s + penalties[j] * np.eye(s.shape[1]), left.T).T
        grid[i, j] = class_accuracy(held @ (weights @ test.signatures.T), test.labels)
    return grid


def ale_steps(task: Task, rate: float, samples: int, seed: int) -> Iterator[np.ndarray]:
    """Per-sample SGD. Yields the weights after each `samples` samples."""
    rng, s = np.random.default_rng(seed), task.signatures[task.seen]
    weights = np.zeros((task.features.shape[1], s.shape[1]), np.float32)
    harmonic = np.cumsum(1 / np.arange(1, len(s)))
    while True:
        for row in rng.integers(len(task.labels), size=samples):
            x, label = task.features[row], task.seen_labels[row]
            scores = s @ (x @ weights)
            inside = scores > scores[label] - 1
            inside[label] = False
            if wrong := np.count_nonzero(inside):
                step = rate * harmonic[wrong - 1] * (s[label] - s[inside].mean(axis=0))
                weights += np.outer(x, step)
        yield weights


class PlainForest:
    """The `propagated` forest, a node at a time, with each node's 70 candidates vectorised."""

    def __init__(
        self, signatures: np.ndarray, scores: np.ndarray, truth: np.ndarray, seed: int
    ) -> None:
        self.signatures, self.scores, self.truth = signatures.clip(0), scores, truth
        self.rng = np.random.default_rng(seed)
        self.sorted_scores = [
            [np.sort(s[t == kind]) for kind in (0, 1)]
            for s, t in zip(scores.T, truth.T, strict=True)
        ]

    def class_scores(self, test: np.ndarray, trees: int) -> np.ndarray:
        totals = np.zeros((len(test), len(self.signatures)))
        for target in range(len(self.signatures)):
            for _ in range(trees):
                tree = self.grow(
                    target, np.ones(len(self.signatures)), np.arange(len(self.scores)), 0
                )
                _add_leaves(tree, test, np.arange(len(test)), totals[:, target])
        return totals / trees

    def grow(self, target: int, weights: np.ndarray, rows: np.ndarray, depth: int) -> float | tuple:
        share = weights[target] / weights.sum()
        if depth == 9 or not 1e-12 < share < 1 - 1e-12 or weights.sum() <= 0.05 * len(weights):
            return share
        attributes = self.rng.choice(self.scores.shape[1], 10, replace=False)
        drawn = self.rng.choice(rows if len(rows) else len(self.scores), (10, 7))
        thresholds = self.scores[drawn, attributes[:, None]]
        fpr, tpr = self.rates(rows, attributes, thresholds)
        has = self.signatures[:, attributes, None] == 1
        right = weights[:, None, None] * np.where(has, tpr, fpr)
        left = weights[:, None, None] - right
        gain = _entropy(weights, target) - _entropy(left, target) - _entropy(right, target)
        m, t = np.unravel_index(gain.argmax(), gain.shape)
        if gain[m, t] <= 1e-12 * weights.sum():
            return share
        above = self.scores[rows, attributes[m]] > thresholds[m, t]
        return (
            attributes[m],
            thresholds[m, t],
            self.grow(target, left[:, m, t], rows[~above], depth + 1),
            self.grow(target, right[:, m, t], rows[above], depth + 1),
        )

    def rates(self, rows: np.ndarray, attributes: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        above = self.scores[np.ix_(rows, attributes)][..., None] > thresholds
        truth = self.truth[np.ix_(rows, attributes)][..., None]
        totals = np.array([(truth == kind).sum(axis=0) for kind in (0, 1)])
        hits = np.array([(above & (truth == kind)).sum(axis=0) for kind in (0, 1)])
        rates = hits / np.maximum(totals, 1)
        for m in np.flatnonzero((totals <= 10).any(axis=0)):
            kinds = self.sorted_scores[attributes[m]]
            known = all(len(scores) for scores in kinds)
            for kind, scores in enumerate(kinds):
                rates[kind, m] = known and 1 - scores.searchsorted(thresholds[m], "right") / len(
                    scores
                )
        return rates


def _entropy(weights: np.ndarray, target: int) -> np.ndarray:
    """Of the target against the rest, times the weight."""
    own, total = weights[target], weights.sum(axis=0)
    rest = np.maximum(total - own, 0)
    return xlogy(total, total) - xlogy(own, own) - xlogy(rest, rest)


def _add_leaves(
    tree: float | tuple, scores: np.ndarray, rows: np.ndarray, totals: np.ndarray
) -> None:
    if not isinstance(tree, tuple):
        totals[rows] += tree
        return
    attribute, threshold, left, right = tree
    above = scores[rows, attribute] > threshold
    _add_leaves(left, scores, rows[~above], totals)
    _add_leaves(right, scores, rows[above], totals)
