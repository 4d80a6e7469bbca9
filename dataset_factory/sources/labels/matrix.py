"""The statements of all tables as one matrix of labels, and what follows from them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from .cells import EMPTY, UNKNOWN, WRITTEN_MINUS_ONE
from .options import Meaning
from .statements import ParsedTable, Statements
from .table import first


class LabelMatrix:
    """The labels of the images `rows` (N,), which are sorted positions in the index.

    `values` and `expected` are (N, A), and EMPTY where no table says anything. `stated` marks
    the 1s and 0s that stand in a table. `column` has the column for each name in the tables.
    """

    def __init__(
        self,
        tables: Sequence[ParsedTable],
        rows: np.ndarray,
        ids: Sequence[str],
        column: Mapping[str, int],
        width: int,
        minus_one: Meaning | None,
    ) -> None:
        self.tables, self.rows, self._ids, self._column = tables, rows, ids, column
        self.values = np.full((len(rows), width), EMPTY, np.int8)
        self.expected = self.values.copy()
        self._minus_one = 0 if minus_one == "absent" else UNKNOWN
        for parsed in tables:
            if minus_one is None:
                _check_minus_one(parsed)
            of_row = self.rows_of(parsed)
            for statements in parsed.statements:
                self._enter(of_row, statements)
        self.stated = self.values >= 0

    def rows_of(self, parsed: ParsedTable) -> np.ndarray:
        """The matrix's row for each row of a table."""
        return np.searchsorted(self.rows, parsed.images)

    def columns_of(self, names: Iterable[str]) -> np.ndarray:
        """The column of each name, and -1 for "none of these"."""
        return np.array([self._column.get(name, -1) for name in names], np.int64)

    def complete_groups(self, groups: Iterable[Sequence[int]]) -> None:
        """Where an image has an attribute of a `one_of` group, it has none of the others."""
        for columns in groups:
            group = self.values[:, columns]
            positives = (group == 1).sum(axis=1)
            if (positives > 1).any():
                raise self._conflict(first(positives > 1), columns, "only one can hold", (1,))
            if (none := (group == 0).all(axis=1)).any() and len(columns) > 1:
                raise self._conflict(first(none), columns, "one of their group must hold", (0,))
            group[(group == EMPTY) & (positives == 1)[:, None]] = 0
            self.values[:, columns] = group

    def fill_unlisted(self, meaning: Meaning | None, seen: np.ndarray, grouped: np.ndarray) -> None:
        """Give gaps their meaning, in images that have a label and attributes that have some.

        A table of positives covers all that such tables name, and the attributes in `seen` (A,).
        Attributes that are `grouped` (A,) follow from their group instead.
        """
        if meaning == "unknown" or (meaning is None and (self.stated & (self.values == 0)).any()):
            return
        tables = [parsed for parsed in self.tables if not parsed.locates]
        listed = seen | self._named(parsed for parsed in tables if parsed.lists_positives)
        gaps, labelled = np.zeros(self.values.shape, bool), np.zeros(len(self.rows), bool)
        for parsed in tables:
            own = self._named([parsed], empty=True) & self.stated.any(axis=0)
            rows = self._labelled_rows(parsed)
            gaps[rows] |= (own | listed if parsed.lists_positives else own) & ~grouped
            labelled[rows] = True
        gaps &= self.values == EMPTY
        if meaning is None and gaps.any():
            raise DatasetFactoryError(
                "No label says that an attribute is absent. If every empty or unlisted label "
                'means absent, give `unlisted="absent"`; if not, `unlisted="unknown"`.'
            )
        self.values[gaps] = 0
        if meaning and tables and not labelled.all():
            names = listing((self._ids[row] for row in self.rows[~labelled]), 3)
            note(f"Images with no label at all stay unknown ({(~labelled).sum():,}): {names}.")

    def _enter(self, of_row: np.ndarray, statements: Statements) -> None:
        rows, columns, values = self._cells(of_row, statements)
        said = (values != EMPTY) & (columns >= 0)
        rows, columns, values = rows[said], columns[said], values[said]
        if statements.expected is not None:
            self.expected[rows, columns] = statements.expected[said]
        earlier = self.values[rows, columns]
        np.maximum.at(self.values, (rows, columns), values)
        differs = (values >= 0) & ((self.values[rows, columns] != values) | (earlier == 1 - values))
        if differs.any():
            at = first(differs)
            raise self._conflict(rows[at], [columns[at]], "they can't both hold", (0, 1))

    def _cells(self, of_row: np.ndarray, statements: Statements) -> tuple[np.ndarray, ...]:
        values = statements.values.copy()
        values[values == WRITTEN_MINUS_ONE] = self._minus_one
        return of_row[statements.rows], self.columns_of(statements.names)[statements.codes], values

    def _named(self, tables: Iterable[ParsedTable], empty: bool = False) -> np.ndarray:
        """(A,) whether these tables label an attribute or, with `empty`, so much as name it."""
        named = np.zeros(self.values.shape[1] + 1, bool)
        for parsed in tables:
            for statements in parsed.statements:
                _, columns, values = self._cells(parsed.images, statements)
                named[columns[empty | (values >= 0)]] = True
        return named[:-1]

    def _labelled_rows(self, parsed: ParsedTable) -> np.ndarray:
        labelled, of_row = np.zeros(len(self.rows), bool), self.rows_of(parsed)
        for statements in parsed.statements:
            rows, _, values = self._cells(of_row, statements)
            labelled[rows[values >= 0]] = True
        return np.flatnonzero(labelled)

    def _conflict(
        self, row: int, columns: Sequence[int], problem: str, wanted: tuple[int, ...]
    ) -> DatasetFactoryError:
        def places() -> Iterator[str]:
            for parsed in self.tables:
                for s in parsed.statements:
                    rows, at, values = self._cells(self.rows_of(parsed), s)
                    found = (rows == row) & np.isin(at, columns) & np.isin(values, wanted)
                    for i in np.flatnonzero(found):
                        place = parsed.table.place(s.rows[i])
                        yield f"{s.names[s.codes[i]]!r} is {values[i]} ({place})"

        return DatasetFactoryError(
            f"For {self._ids[self.rows[row]]}, {listing(dict.fromkeys(places()), 4)}, "
            f"but {problem}. Correct one of them."
        )


def _check_minus_one(parsed: ParsedTable) -> None:
    def has(value: int) -> bool:
        return any((statements.values == value).any() for statements in parsed.statements)

    if has(WRITTEN_MINUS_ONE) and not has(0):
        raise DatasetFactoryError(
            f"{parsed.table} has labels of -1 and none of 0, so -1 may mean absent or unknown. "
            'Say which with `minus_one="absent"` or `minus_one="unknown"`.'
        )
