"""Results on stdout, as tables or as JSON."""

import json
import sys
from collections.abc import Iterable, Sequence


def print_json(result: object) -> None:
    """Print a dataclass, a pydantic model or plain data. NaN becomes null."""
    from pydantic_core import to_json

    print(json.dumps(json.loads(to_json(result, inf_nan_mode="null")), indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 3) -> None:
    """Print cells as they are, without markup. Floats get `digits` decimals, and None a dash."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value, digits)) for value in row))
    Console(width=None if sys.stdout.isatty() else 240).print(table)


def _cell(value: object, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}f}"
    return "-" if value is None else str(value)
