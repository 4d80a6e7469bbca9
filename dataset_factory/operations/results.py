"""`results`: all that has been measured on a dataset, as tables for a paper or a spreadsheet."""

from dataclasses import dataclass

from ..folder import FolderLike
from ..hub.access import open_dataset
from ..pages import quality
from ..pages.results import evaluator_tables, sweep_table
from ..pages.table_formats import FORMATS, records
from ..parallel.progress import note
from ..schemas.errors import check_choice
from ..schemas.result import Result


@dataclass(frozen=True)
class Results(Result, rows="rows"):
    """`text` is in the chosen format. `rows` has each row of each table, with exact numbers."""

    text: str
    rows: list[dict[str, str | float]]

    def describe(self) -> str:
        return self.text


def results(path: FolderLike, format: str = "markdown") -> Results:
    """Print all stored results as Markdown, CSV or LaTeX.

    Each comes with the options that it was measured with. Stale ones are marked.

    Args:
        path: A dataset folder or a Hub id.
        format: "markdown", "csv" or "latex".

    Command (Measure):
        dataset-factory results DIR

    Example:
        >>> print(results("cub", "latex"))
        >>> pandas.DataFrame(results("cub").rows)
    """
    check_choice(format, FORMATS, "format")
    manifest = open_dataset(path).manifest
    found = [*quality.tables(manifest), *evaluator_tables(manifest), sweep_table(manifest)]
    if not (tables := [table for table in found if table]):
        note(
            "Nothing has been measured yet. `accuracy`, `evaluate` and `sweep` store their results."
        )
    return Results(FORMATS[format](tables), records(tables))
