"""The attributes that a network has enough examples to learn."""

from typing import NamedTuple, Self

import numpy as np

from ...schemas.vocabulary import Vocabulary
from ..one_of import Groups

#: An option is learned only if so many photos have it, and so many have another answer.
FEWEST_EXAMPLES = 3


class Targets(NamedTuple):
    """T attributes: their `columns` in the vocabulary, and the number of each one's `question`.

    Those of a question that takes one option are `exclusive`. The network chooses among these,
    and has no say on the options that it hasn't learned.
    """

    columns: np.ndarray
    question: np.ndarray
    exclusive: np.ndarray

    @classmethod
    def of(cls, vocabulary: Vocabulary, labels: np.ndarray) -> Self:
        """From the labels (N, A) that the network is to learn from."""
        enough = np.minimum((labels == 1).sum(axis=0), (labels == 0).sum(axis=0)) >= FEWEST_EXAMPLES
        found = []
        for number, question in enumerate(vocabulary.questions):
            columns, exclusive = [c for c in question.columns if enough[c]], question.kind == "one"
            if len(columns) > exclusive:
                found += [(column, number, exclusive) for column in columns]
        table = np.array(found, np.int64).reshape(-1, 3)
        return cls(table[:, 0], table[:, 1], table[:, 2].astype(bool))

    @property
    def groups(self) -> Groups:
        """For each question that takes one option, its places among the T attributes."""
        asked = np.unique(self.question[self.exclusive])
        return [np.flatnonzero(self.question == number).tolist() for number in asked]

    def labels(self, labels: np.ndarray) -> np.ndarray:
        """(N, T) from (N, A). A question is unknown where its answer is not among the targets."""
        own = labels[:, self.columns]
        for group in self.groups:
            own[np.ix_((own[:, group] != 1).all(axis=1), group)] = -1
        return own

    def by_question(self, values: np.ndarray) -> np.ndarray:
        """(..., Q) sums of `values` (..., T), for the Q questions that have targets, in order."""
        return values @ (self.question[:, None] == np.unique(self.question))
