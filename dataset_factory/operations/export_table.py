"""`export table`: a config's answers as a table that people can read and correct."""

from dataclasses import dataclass
from pathlib import Path

from ..exports.answer_files import table_path, write_table
from ..folder import FolderLike
from ..folder.answer_table import answer_table
from ..hub.access import open_dataset
from ..schemas.errors import counted
from ..schemas.manifest import DEFAULT
from ..schemas.result import Result, lines


@dataclass(frozen=True)
class TableExport(Result):
    """The file at `path` has so many `rows` and `questions`."""

    path: Path
    rows: int
    questions: int
    unit: str = "photo"

    def describe(self) -> str:
        return lines(
            f"Wrote {counted(self.questions, 'question')} for {counted(self.rows, self.unit)} to "
            f"{self.path}",
            "`dataset-factory relabel DIR FILE` reads back the cells that someone has changed.",
        )


def export_table(
    path: FolderLike, out: str | Path, *, config: str = DEFAULT, overwrite: bool = False
) -> TableExport:
    """Write the answers as a table with a column for each question.

    A workbook has a drop-down of each question's options. `relabel` reads the file back, and takes
    only the cells that someone has changed. The columns are those of `Folder.to_pandas`.

    Args:
        path: A dataset folder or a Hub id.
        out: A file that ends in .csv, .xlsx or .parquet.
        config: The config whose answers are written, such as `filled`.
        overwrite: Replace `out` if it exists.

    Command (Share):
        dataset-factory export table DIR OUT

    Example:
        >>> dataset_factory.export_table("clothes", "answers.xlsx", config="filled").rows
        300
    """
    target, folder = table_path(out, overwrite), open_dataset(path)
    folder.manifest.require_fresh([config], results=False)
    table, vocabulary = answer_table(folder, config), folder.manifest.vocabulary_of(DEFAULT)
    write_table(table, vocabulary, target)
    return TableExport(target, len(table), len(vocabulary.questions), folder.manifest.unit)
