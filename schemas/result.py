"""What every command returns: a result that prints itself as the command line does."""

import sys
from collections.abc import Iterable, Sequence


class Result:
    """The base of the dataclass or record that a command's function returns.

    The command line calls the three methods below. Each may name any of the command's parameters
    as an optional one of its own, and is then given its value: `describe(self, out=None)`.
    """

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
