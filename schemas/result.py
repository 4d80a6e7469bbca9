"""What every command returns: a result that prints itself as the command line does."""

import dataclasses
import sys
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

if TYPE_CHECKING:
    from pandas import DataFrame


class Result:
    """The base of the dataclass or record that a command's function returns.

    The command line calls `describe` or `as_json`, and then `failed`. Each may name any of the
    command's parameters as its own, and is then given its value: `describe(self, out=None)`.

    `class Audit(Result, rows="suspects")` names the field that holds the rows of `to_pandas`.
    """

    def __init_subclass__(cls, rows: str | None = None, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if rows:
            cls.table_rows = lambda self: getattr(self, rows)  # type: ignore[method-assign]
        for name in ("__repr__", "__str__"):  # or those of @dataclass or pydantic would be used
            setattr(cls, name, getattr(Result, name))

    def to_pandas(self) -> "DataFrame":
        """The result as a table, such as a row for each of an audit's suspects.

        A result without such a list gives one row. Nested fields become columns like `gain.points`.

        Example:
            >>> audit("shoes").to_pandas().query("probability > 0.9")
        """
        import pandas as pd

        rows = to_jsonable_python(self.table_rows(), inf_nan_mode="null")
        if isinstance(rows, Mapping):
            return pd.json_normalize(list(rows.values())).set_axis(list(rows))
        return pd.json_normalize(rows)

    def table_rows(self) -> object:
        """The rows of `to_pandas`: a list of records, or a mapping of their names to them."""
        return [self]

    def describe(self) -> str:
        """The text that the command prints."""
        raise NotImplementedError

    def as_json(self) -> object:
        """What `--json` prints."""
        return self

    def failed(self) -> bool:
        """Whether the command exits with 1, after printing the result."""
        return False

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        """Long lists and texts are cut, so that a notebook shows a line or two."""
        if dataclasses.is_dataclass(self):
            names = [field.name for field in dataclasses.fields(self)]
        else:
            names = list(vars(self))
        shown = (f"{name}={_brief(getattr(self, name))}" for name in names)
        return f"{type(self).__name__}({', '.join(shown)})"


def _brief(value: object) -> str:
    text = repr(value)
    if len(text) <= 80:
        return text
    if isinstance(value, str):
        return f"{text[:76]}...{text[-1]}"
    return f"<{len(value):,} items>" if isinstance(value, Sized) else f"<{type(value).__name__}>"


def lines(*parts: object) -> str:
    """Put each part on its own line, but leave out those that are None, False or 0."""
    return "\n".join(str(part) for part in parts if part or part == "")


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 3) -> str:
    """Lay cells out for a terminal. Floats get `digits` decimals, and None becomes a dash."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value, digits)) for value in row))
    width = None if sys.stdout.isatty() else 240
    console = Console(width=width, color_system=None, force_jupyter=False)
    with console.capture() as printed:
        console.print(table)
    return printed.get().removesuffix("\n")


def _cell(value: object, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}f}"
    return "-" if value is None else str(value)


def file_size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"
