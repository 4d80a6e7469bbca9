"""Choosing the attributes to label, so that all the others can be synthesized.

Adjectives and parts are the nodes of a bipartite graph whose edges are the attributes. A plan is
a set of edges that meets every node often enough.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components

from ..schemas.errors import DatasetFactoryError
from ..schemas.vocabulary import Vocabulary


class Planner:
    """Plans over the compound attributes of a vocabulary.

    Each adjective and part is labelled `times` times, or as often as it occurs. The attributes in
    `keep` are in every plan. Among equally even plans, the one with most seen attributes wins.
    """

    def __init__(self, vocabulary: Vocabulary, times: int = 2, keep: Iterable[str] = ()) -> None:
        self._attributes = [a for a in vocabulary.attributes if a.compound]
        if not self._attributes:
            raise DatasetFactoryError(
                "No attribute has both an adjective and a part, so none can be synthesized. "
                "Name them like 'red wing', or give their adjective and part in a vocabulary file."
            )
        if times < 1:
            raise DatasetFactoryError(f"`times` must be 1 or more; got {times}.")
        adjective = np.unique([str(a.adjective) for a in self._attributes], return_inverse=True)[1]
        part = np.unique([str(a.part) for a in self._attributes], return_inverse=True)[1]
        self._ends = np.stack([adjective, part + adjective.max() + 1], axis=1)
        self._degree = np.bincount(self._ends.ravel())
        self._needed = np.minimum(self._degree, min(times, len(self._ends)))
        self._times = times
        kept = set(keep)
        self._kept = np.array([a.name in kept for a in self._attributes])
        edge = np.repeat(np.arange(len(self._ends)), 2)
        self._meets = sparse.csr_matrix((np.ones(len(edge)), (self._ends.ravel(), edge)))
        #: The fewest attributes that any plan has.
        self.minimum = self._fewest()

    def choose(self, budget: int | None = None) -> tuple[str, ...]:
        """`budget` attributes, or the fewest that will do, spread as evenly as they can be."""
        if budget is not None and budget < self.minimum:
            raise DatasetFactoryError(self._shortfall(budget))
        size = self.minimum if budget is None else min(budget, len(self._ends))
        chosen = self._most_even(size)
        while self._join_two_islands(chosen):
            pass
        return tuple(a.name for a, picked in zip(self._attributes, chosen, strict=True) if picked)

    def _shortfall(self, budget: int) -> str:
        kept = f", with the {self._kept.sum()} that are kept," if self._kept.any() else ""
        easier = " or lower `times`" if self._times > 1 else ""
        times = f"{self._times} times" if self._times > 1 else "once"
        return (
            f"A budget of {budget} is too small: it takes {self.minimum} attributes{kept} to label "
            f"each adjective and part {times}. "
            f"Raise `budget`{easier}."
        )

    def _fewest(self) -> int:
        enough = LinearConstraint(self._meets, lb=self._needed)
        return int(_solve(np.ones(len(self._ends)), self._kept, [enough]).sum())

    def _most_even(self, size: int) -> np.ndarray:
        """A minimum-cost flow, in which each further label of a node costs more than its last."""
        edges, spare = len(self._ends), self._degree - self._needed
        node = np.repeat(np.arange(len(spare)), spare)
        nth = np.arange(len(node)) - (np.cumsum(spare) - spare)[node] + self._needed[node]
        further = sparse.csr_matrix(
            (np.ones(len(node)), (node, np.arange(len(node)))), (len(spare), len(node))
        )
        unseen = np.array([not a.seen for a in self._attributes]) / (size + 1)
        rules = [
            LinearConstraint(sparse.hstack([self._meets, -further]), self._needed, self._needed),
            LinearConstraint(np.r_[np.ones(edges), np.zeros(len(node))], size, size),
        ]
        return _solve(np.r_[unseen, nth], np.r_[self._kept, np.zeros(len(node))], rules)[:edges]

    def _islands(self, chosen: np.ndarray) -> tuple[int, np.ndarray]:
        meets = self._meets[:, np.flatnonzero(chosen)]
        count, island = connected_components(meets @ meets.T, directed=False)
        return count, island

    def _join_two_islands(self, chosen: np.ndarray) -> bool:
        """Let two attributes trade parts, if that links groups that shared no adjective or part.

        Within an island of its own, a model can't tell an adjective's effect from its parts'.
        """
        count, island = self._islands(chosen)
        ends = [tuple(pair) for pair in self._ends.tolist()]
        edge_at = {pair: edge for edge, pair in enumerate(ends)}
        free = [e for e in np.flatnonzero(chosen) if not self._attributes[e].seen]
        for one, other in product(free if count > 1 else (), free):
            (a, p), (b, q) = ends[one], ends[other]
            if island[a] < island[b] and (a, q) in edge_at and (b, p) in edge_at:
                traded = chosen.copy()
                traded[[one, other, edge_at[a, q], edge_at[b, p]]] = False, False, True, True
                if traded[self._kept].all() and self._islands(traded)[0] < count:
                    chosen[:] = traded
                    return True
        return False


def _solve(cost: np.ndarray, forced: np.ndarray, rules: list[LinearConstraint]) -> np.ndarray:
    """The cheapest choice of yes or no for each variable."""
    bounds = Bounds(forced.astype(float), 1)
    found = milp(cost, constraints=rules, bounds=bounds, integrality=1, options={"mip_rel_gap": 0})
    return found.x > 0.5
