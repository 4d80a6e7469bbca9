"""Choosing a dataset's photos by their answers, and drawing as many of each answer."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...folder import Folder
from ...folder.answer_table import answer_table
from ...schemas.answers import BETWEEN
from ...schemas.errors import DatasetFactoryError, check_choice
from ...schemas.manifest import DEFAULT
from ...schemas.questions import NONE_OF_THESE, NOT_APPLICABLE

#: For each question, the answers of which a photo must have one. "" stands for no answer.
Conditions = dict[str, list[str]]


class Answers:
    """A config's table of answers. Its class, split and kept columns count as questions too."""

    def __init__(self, folder: Folder, config: str) -> None:
        self._table = answer_table(folder, config)
        self._questions = {q.name: q for q in folder.manifest.vocabulary_of(DEFAULT).questions}
        self.ids = self._table["id"].to_numpy()

    def conditions(self, where: Sequence[str] | Mapping[str, object]) -> Conditions:
        """From "QUESTION=ANSWER" texts, or from a dict of an answer or a list of answers."""
        found: Conditions = {}
        if isinstance(where, Mapping):
            for name, given in where.items():
                listed = given if isinstance(given, list | tuple | set) else [given]
                found[name] = ["" if answer is None else str(answer) for answer in listed]
            return found
        for text in [where] if isinstance(where, str) else where:
            if "=" not in text:
                raise DatasetFactoryError(f"Give `where` as QUESTION=ANSWER, not {text!r}.")
            # A question's own name may hold an equals sign.
            names = (name for name in self._table.column_names if text.startswith(f"{name}="))
            name = max(names, key=len, default=text.partition("=")[0])
            found.setdefault(name.strip(), []).append(text[len(name) + 1 :].strip())
        return found

    def matching(self, conditions: Conditions) -> np.ndarray:
        """(N,) whether a photo meets all the conditions."""
        met = np.ones(len(self.ids), bool)
        for name, wanted in conditions.items():
            having = self.rows_by_answer(name)
            for answer in filter(None, wanted):
                check_choice(answer, [a for a in having if a], f"answer to {name!r} called")
            met &= np.isin(np.arange(len(met)), [row for a in wanted for row in having[a]])
        return met

    def rows_by_answer(self, name: str) -> dict[str, list[int]]:
        """Every possible answer, and "" for none, with the rows that have it.

        Where a question takes several options, a row stands under each of its options.
        """
        check_choice(name, self._table.column_names, "question or column")
        question, answers = self._questions.get(name), [""]
        several = question is not None and question.kind == "any"
        if question:
            answers += question.options
            answers += [NONE_OF_THESE] * several + [NOT_APPLICABLE] * bool(question.only_for)
        found: dict[str, list[int]] = {answer: [] for answer in answers}
        for row, cell in enumerate(self._table[name].to_pylist()):
            text = "" if cell is None else str(cell)
            for answer in text.split(BETWEEN) if several and text not in found else [text]:
                if question is None or answer in found:  # "printed?" is no answer yet
                    found.setdefault(answer, []).append(row)
        return found


def balanced(groups: Sequence[Sequence[int]], count: int | None) -> list[int]:
    """The first rows of each group, equally many, and no more than `count` in all.

    With a `count` that the groups don't divide, the first groups give one row more. A row may be
    in several groups, and is then taken for one of them.
    """
    left, taken = [iter(group) for group in groups], dict[int, None]()
    while count is None or len(taken) < count:
        before = len(taken)
        for rows in left:
            if (row := next((row for row in rows if row not in taken), None)) is None:
                whole = count is not None and len(taken) >= count
                return list(taken)[: count if whole else before]
            taken[row] = None
    return list(taken)[:count]
