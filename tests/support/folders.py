"""Looking into dataset folders, and changing their labels."""

import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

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


def files_holding(root, *needles):
    """The files below `root` with any of these texts or bytes, also within archives and tables."""
    wanted = [n.encode() if isinstance(n, str) else n for n in needles]

    def holds(content):
        if content[:4] == b"PAR1":
            content += repr(pq.read_table(pa.BufferReader(content)).to_pylist()).encode()
        elif content[:2] == b"PK":
            archive = zipfile.ZipFile(io.BytesIO(content))
            return any(holds(archive.read(name)) for name in archive.namelist())
        return any(needle in content for needle in wanted)

    files = (path for path in root.rglob("*") if path.is_file() and holds(path.read_bytes()))
    return [path.relative_to(root).as_posix() for path in files]
