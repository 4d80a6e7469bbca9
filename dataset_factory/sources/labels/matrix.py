"""The statements of all tables as one matrix of labels, and what follows from them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...parallel.progress import note
from ...schemas import answers
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.vocabulary import Vocabulary, positions
from .cells import EMPTY, RULED_OUT, UNKNOWN, WRITTEN_MINUS_ONE, is_heading
from .names import NameIndex
from .options import Meaning
from .statements import ParsedTable
from .table import first

#: How many photos a message about wrong answers names.
_MOST_NAMED = 10


class LabelMatrix:
    """The labels of the photos `rows` (N,), which are sorted positions among `ids`.

    `values` and `expected` are (N, A), and EMPTY where no table says anything. `stated` marks
    the 1s and 0s that stand in a table.
    """

    def __init__(
        self,
        tables: Sequence[ParsedTable],
        rows: np.ndarray,
        ids: Sequence[str],
        vocabulary: Vocabulary,
        minus_one: Meaning | None,
        if_new: str = "",
    ) -> None:
        self.tables, self.rows, self._ids = tables, rows, ids
        known, self._column = NameIndex(vocabulary), dict[str, int]()
        remedy = f"Correct the name, or leave it out with `ignore`.{if_new}"
        for parsed in tables:
            matched = known.match(names := parsed.names, parsed.table, remedy)
            self._column |= dict(zip(names, positions(matched, vocabulary.names), strict=True))
        self.values = np.full((len(rows), len(vocabulary.attributes)), EMPTY, np.int8)
        self.expected, self.ruled_out = self.values.copy(), np.zeros(self.values.shape, bool)
        self._minus_one = 0 if minus_one == "absent" else UNKNOWN
        for parsed in tables:
            if minus_one is None and _has(parsed, WRITTEN_MINUS_ONE) and not _has(parsed, 0):
                raise DatasetFactoryError(
                    f"{parsed.table} has labels of -1 and none of 0, so -1 may mean absent or "
                    'unknown. Say which with `minus_one="absent"` or `minus_one="unknown"`.'
                )
            self._enter(parsed)
        self.stated = self.values >= 0

    def rows_of(self, parsed: ParsedTable) -> np.ndarray:
        """The matrix's row for each row of a table."""
        return np.searchsorted(self.rows, parsed.images)

    def columns_of(self, names: Iterable[str]) -> np.ndarray:
        """The column of each name, and -1 for one that is no attribute, as "none of these"."""
        return np.array([self._column.get(name, -1) for name in names], np.int64)

    def fill_unlisted(self, meaning: Meaning | None, vocabulary: Vocabulary) -> None:
        """Give gaps their meaning, in photos that have a label and attributes that have some.

        A list of tags covers all that such lists name, and the seen attributes. The options of a
        question with one answer are left to `complete`.
        """
        if meaning == "unknown" or (meaning is None and (self.stated & (self.values == 0)).any()):
            return
        tables = [p for p in self.tables if not p.locates and (meaning or not p.has_only_marks)]
        free = np.ones(self.values.shape[1], bool)
        free[[column for group in vocabulary.one_of_columns for column in group]] = False
        gaps, present = np.zeros((2, *self.values.shape), bool)
        listed = np.array([attribute.seen for attribute in vocabulary.attributes])
        for parsed in tables:
            for _, rows, columns, values, _ in self._cells(parsed):
                values = np.where(columns < 0, EMPTY, values)
                present[rows[values == 1], columns[values == 1]] = True
                listed[columns[values >= 0]] |= parsed.lists_positives
        for parsed in tables:
            rows, own, silent = self._silences(parsed)
            if meaning and (clash := silent & free & present[rows]).any():
                voice, column = np.argwhere(clash)[0]
                raise DatasetFactoryError(
                    f"{self._about(rows[voice], range(len(free)))} one list has "
                    f"{vocabulary.names[column]!r} and another leaves it out, which means absent. "
                    'Make them agree, or join the lists with `unlisted="unknown"`.'
                )
            gaps[rows] |= own & self.stated.any(axis=0) | listed & parsed.lists_positives
        unlabelled = self.rows[~gaps.any(axis=1) & ~self.stated.any(axis=1)]
        gaps &= free & (self.values == EMPTY)
        if meaning is None and gaps.any():
            raise DatasetFactoryError(
                "No label says that an attribute is absent. If every empty or unlisted label "
                'means absent, give `unlisted="absent"`; if not, `unlisted="unknown"`.'
            )
        self.values[gaps] = 0
        if meaning and tables and len(unlabelled):
            names = listing((self._ids[row] for row in unlabelled), 3)
            note(f"Photos with no label at all stay unknown ({len(unlabelled):,}): {names}.")

    def complete(self, vocabulary: Vocabulary) -> None:
        """Add the 0s that follow from answers, and refuse those that break a question's rules."""
        questions, said = vocabulary.questions, answers.per_question(self.ruled_out, vocabulary)
        answered = answers.per_question(self.stated, vocabulary)
        self.values = answers.complete(answers.rule_out(self.values, said, vocabulary), vocabulary)
        wrong = np.argwhere(answers.conflicts(self.values, vocabulary))[:_MOST_NAMED].tolist()
        texts = (text for _, text in answers.explain_conflicts(self.values, vocabulary))
        problems = dict(zip(map(tuple, wrong), texts, strict=False))
        applies = answered | (answers.applies(self.values, vocabulary) == 1)
        for row, at in np.argwhere(said & applies)[:_MOST_NAMED].tolist():
            problems[row, at] = f"{questions[at].name!r} applies, but is given as not applicable"
        lines = [f"{self._about(r, questions[q].columns)} {t}." for (r, q), t in problems.items()]
        if lines:
            raise DatasetFactoryError("\n  ".join(["Correct these answers:", *lines]))

    def _enter(self, parsed: ParsedTable) -> None:
        for _, rows, columns, values, expected in self._cells(parsed):
            said = (values != EMPTY) & (columns >= 0)
            rows, columns, values = rows[said], columns[said], values[said]
            if expected is not None:
                self.expected[rows, columns] = expected[said]
            self.ruled_out[rows[values == RULED_OUT], columns[values == RULED_OUT]] = True
            earlier = self.values[rows, columns]
            np.maximum.at(self.values, (rows, columns), values)
            differs = (self.values[rows, columns] != values) | (earlier == 1 - values)
            if (differs := differs & (values >= 0)).any():
                row, column = rows[first(differs)], columns[first(differs)]
                name = next(name for name, at in self._column.items() if at == column)
                raise DatasetFactoryError(
                    f"{self._about(row, [column])} {name!r} is both present and absent. "
                    "Correct one of them."
                )

    def _cells(self, parsed: ParsedTable) -> Iterator[tuple]:
        """The table's rows, the matrix's rows and columns, the values and the expected ones."""
        of_row = self.rows_of(parsed)
        for some in parsed.statements:
            values = np.where(some.values == WRITTEN_MINUS_ONE, self._minus_one, some.values)
            columns = self.columns_of(some.names)[some.codes]
            yield some.rows, of_row[some.rows], columns, values.astype(np.int8), some.expected

    def _silences(self, parsed: ParsedTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the V lists of labels in a table: their photos' rows (V,), the attributes that the
        table names (A,), and those that it labels elsewhere but not in that list (V, A)."""
        _, starts, voice = np.unique(_lists(parsed), return_index=True, return_inverse=True)
        said = np.full((len(starts), self.values.shape[1] + 1), EMPTY, np.int8)
        own = np.zeros(said.shape[1], bool)
        for lines, _, columns, values, _ in self._cells(parsed):
            np.maximum.at(said, (voice[lines], columns), values)
            own[columns] = True
        speaks, silent = (said >= 0).any(axis=1), (said == EMPTY) & (said >= 0).any(axis=0)
        return self.rows_of(parsed)[starts[speaks]], own[:-1], silent[speaks, :-1]

    def _about(self, row: int, columns: Sequence[int]) -> str:
        """The start of a message: a photo, and the lines that label it in these columns."""
        places = dict.fromkeys(
            parsed.table.place(line)
            for parsed in self.tables
            for lines, rows, at, values, _ in self._cells(parsed)
            for line in lines[(rows == row) & np.isin(at, columns) & (values != EMPTY)]
        )
        return f"For {self._ids[self.rows[row]]} ({' and '.join(list(places)[:4])}),"


def _lists(parsed: ParsedTable) -> np.ndarray:
    """(R,) a number that the rows share which together list one person's labels of one photo."""
    table = parsed.table
    if labeller := next((name for name in table.columns if is_heading(name, "labeller")), None):
        return parsed.images * len(table) + table.distinct(labeller)[1]
    lines = np.concatenate([[], *(some.rows[some.values >= 0] for some in parsed.statements)])
    is_single = len(np.unique(lines)) == len(lines)
    return parsed.images if parsed.row_per_label or is_single else table.rows


def _has(parsed: ParsedTable, value: int) -> bool:
    return any((statements.values == value).any() for statements in parsed.statements)
