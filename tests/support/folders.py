"""Looking into dataset folders, and changing their labels."""

import dataset_factory as df
from dataset_factory.editing import edit
from dataset_factory.folder.edits.cells import Cell, set_cells


def visible(root):
    """The content of every file that would be published, by path."""
    files = (p for p in root.rglob("*") if p.is_file() and ".dataset-factory" not in p.parts)
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in files}


def rows(root, config="default"):
    """A config's rows by id, each with its `split`."""
    batches = df.Folder.open(root).batches(config)
    return {row["id"]: {**row, "split": split} for split, t in batches for row in t.to_pylist()}


def answer(root, *cells, reviewed=True):
    """Commit some cells, each a `Cell` or its arguments."""
    with edit(root) as editor:
        return set_cells(editor, [c if isinstance(c, Cell) else Cell(*c) for c in cells], reviewed)
