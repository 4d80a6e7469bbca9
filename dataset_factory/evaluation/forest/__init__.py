"""The zero-shot random forest.

Jayaraman and Grauman. Zero-Shot Recognition with Unreliable Attributes. NIPS 2014.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ...parallel.threads import thread_map
from ...schemas.errors import DatasetFactoryError, check_choice, check_range
from ...schemas.files import write_atomically
from ..arrays import class_labels, finite_matrix
from ..score_classifier import ScoreClassifier, checked_inputs
from .tree_images import Images, RankedScores, Rates
from .tree_loops import add_leaves
from .trees import ForestData, Growth, Nodes, TreeGrower, presence_of

VARIANTS = ("signature", "roc", "propagated")
FORMAT_VERSION = 1
MOST_TREES = 10_000
#: Trees that grow at once. It bounds the memory, and is part of what a seed means.
TREES_AT_ONCE = 50

_KEY = "zero-shot-forest"
_TYPES = {"roots": "i8", "attribute": "i8", "threshold": "f4", "left": "i8", "value": "f8"}


@dataclass
class ZeroShotForest(ScoreClassifier):
    """One forest for each unseen class against the rest, grown on the classes' signatures.

    Args:
        method: Where a detector's error rates come from: nowhere ("signature"), all validation
            images ("roc"), or those that reach the node ("propagated").
        trees: For each class.
        flip: The share of positive signature bits that images are taken to lack.
        signature_weight: The paper's λ, used with labelled images of the unseen classes.
        seed: Draws each node's candidate splits.
        growth: The number of candidates, and when a tree stops.
        class_names: Only stored, for whoever loads the forest.
        attribute_names: Likewise.

    Example:
        >>> forest = ZeroShotForest().fit(signatures, validation_scores, validation_labels)
        >>> classes = forest.predict(scores)
    """

    method: str = "propagated"
    trees: int = 100
    flip: float = 0.0
    signature_weight: float = 0.5
    seed: int = 0
    growth: Growth = field(default_factory=Growth)
    class_names: tuple[str, ...] = ()
    attribute_names: tuple[str, ...] = ()

    def fit(
        self,
        signatures: ArrayLike,
        scores: ArrayLike,
        truth: ArrayLike,
        shots: tuple[ArrayLike, ArrayLike] | None = None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> Self:
        """Grow the trees.

        `signatures` (K, A) and `truth` (V, A) are 1, 0 or -1 for unknown. `scores` (V, A) and
        `truth` belong to images that the detectors didn't train on. `shots` are the scores (S, A)
        and the classes (S,) of labelled images of the K classes.
        """
        data = self._prepare(*checked_inputs(signatures, scores, truth), shots)
        self.shape_ = data.presence.shape

        def grow(target: int) -> list[Nodes]:
            grower = TreeGrower(
                data, target, self.growth, np.random.default_rng([self.seed, target])
            )
            starts = range(0, self.trees, TREES_AT_ONCE)
            return [grower.grow(min(TREES_AT_ONCE, self.trees - start)) for start in starts]

        parts = []
        for grown in thread_map(grow, range(self.shape_[0])):
            parts += grown
            progress(1 / self.shape_[0])
        self.nodes_ = Nodes.joined(parts)
        return self

    def decision_function(self, scores: ArrayLike) -> np.ndarray:
        """(N, K): each forest's mean leaf value, from 0 to 1."""
        scores = np.array(finite_matrix(scores, "scores", self.shape_[1]), order="C")
        n = self.nodes_

        def mean_leaf(roots: np.ndarray) -> np.ndarray:
            totals = np.zeros(len(scores))
            add_leaves(scores, roots, n.attribute, n.threshold, n.left, n.value, totals)
            return totals / len(roots)

        return np.stack(list(thread_map(mean_leaf, n.roots.reshape(self.shape_[0], -1))), axis=1)

    def save(self, path: str | Path) -> None:
        """Write the fitted forest as a safetensors file."""
        header = {"version": FORMAT_VERSION, "settings": asdict(self), "shape": self.shape_}
        write_atomically(Path(path), save(vars(self.nodes_), {_KEY: json.dumps(header)}))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads((file.metadata() or {})[_KEY])
                if header["version"] > FORMAT_VERSION:
                    raise DatasetFactoryError(
                        f"{path} was saved by a later release. Upgrade dataset-factory."
                    )
                arrays = {name: file.get_tensor(name).astype(kind) for name, kind in _TYPES.items()}
            settings: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v for k, v in header["settings"].items()
            }
            settings["growth"] = Growth(**settings["growth"])
            forest = cls(**settings)
            forest.nodes_, forest.shape_ = Nodes(**arrays), tuple(header["shape"])
            _check_trees(forest.nodes_, *forest.shape_)
        except (SafetensorError, OSError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise DatasetFactoryError(f"{path} is not a saved forest ({error}).") from error
        return forest

    def _prepare(
        self,
        signatures: np.ndarray,
        scores: np.ndarray,
        truth: np.ndarray,
        shots: tuple[ArrayLike, ArrayLike] | None,
    ) -> ForestData:
        check_choice(self.method, VARIANTS, "forest")
        check_range(self.trees, 1, MOST_TREES, "The number of trees")
        check_range(self.flip, 0, 0.99, "The flip share")
        check_range(self.signature_weight, 0, 1, "The signatures' weight λ")
        shot_scores, shot_labels = scores[:0], np.zeros(0, np.int64)
        if shots is not None:
            shot_scores = finite_matrix(shots[0], "shots' scores", scores.shape[1])
            shot_labels = class_labels(shots[1], len(shot_scores), len(signatures))
        ranked = RankedScores(np.concatenate([scores, shot_scores]))
        validation = Images.of(ranked.ranks[:, : len(scores)], truth.T)
        return ForestData(
            method=self.method,
            presence=presence_of(signatures, self.flip),
            ranked=ranked,
            validation=validation,
            shot_labels=shot_labels,
            rates=Rates(validation, ranked.ranks.shape[1]),
            signature_weight=1.0 if shots is None else self.signature_weight,
        )


def _check_trees(nodes: Nodes, classes: int, attributes: int) -> None:
    """Compiled code follows these indices unchecked, so each must lead onward and stay inside."""
    count, inner = len(nodes.value), np.flatnonzero(nodes.attribute >= 0)
    sound = (
        all(
            a.shape == (count,) for a in (nodes.attribute, nodes.threshold, nodes.left, nodes.value)
        )
        and nodes.roots.ndim == 1
        and 0 < classes <= len(nodes.roots)
        and len(nodes.roots) % classes == 0
        and ((nodes.roots >= 0) & (nodes.roots < count)).all()
        and (nodes.attribute < attributes).all()
        and ((nodes.left[inner] > inner) & (nodes.left[inner] < count - 1)).all()
    )
    if not sound:
        raise ValueError("its trees are damaged")
