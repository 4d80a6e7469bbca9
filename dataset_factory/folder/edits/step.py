"""One step of the history, and the zip file that holds all that is needed to take it back."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from ...schemas.errors import DatasetFactoryError, counted
from ...schemas.files import flush_to_disk
from ...schemas.manifest import EditKind, FileRecord, HistoryEntry, Manifest, Renaming
from ...schemas.record import Record
from .. import transaction
from ..editor import Editor
from ..former_rows import hashed
from ..layout import SHEET, sha256_of
from ..reader import Folder
from ..undo_records import DEPTH, last_record

#: The tables of a record: changed rows of `default`, and changed classes, as they were.
OLD_LABELS, OLD_CLASSES = "labels.parquet", "classes.parquet"
#: Kept columns of the rows in which they changed, as they were.
OLD_KEPT = "kept.parquet"
#: The start of the names of those that hold the rows removed from a shard.
REMOVED_ROWS = "rows-"
_FACTS = "step.json"


class Facts(Record):
    """The manifest before and after a step, with the rows that it added and the name it changed.

    `before` has only the last entry of its history, and `after` none.
    """

    before: Manifest
    after: Manifest
    added: tuple[str, ...] = ()
    renamed: Renaming | None = None
    summary: str = ""


class Step:
    """An edit in progress. Save in it whatever `undo` will need, and then call `finish`."""

    def __init__(self, editor: Editor) -> None:
        self.editor, self.before = editor, editor.manifest
        self.added: tuple[str, ...] = ()
        self.renamed: Renaming | None = None
        self._draft = transaction.drafts(editor.root) / "undo.zip"
        self._draft.unlink(missing_ok=True)

    def save_table(self, name: str, table: pa.Table) -> None:
        """Save a table that `undo` will need, such as the rows as they were before the edit.

        A second call with the same name does nothing, since the first one saved the older state.
        """
        with zipfile.ZipFile(self._draft, "a") as record:
            if name in record.namelist():
                return
            sink = pa.BufferOutputStream()
            pq.write_table(table, sink, compression="zstd")
            record.writestr(name, memoryview(sink.getvalue()))

    def save_files(self, files: list[FileRecord]) -> None:
        with zipfile.ZipFile(self._draft, "a") as record:
            for file in {file.sha256: file for file in files}.values():
                if file.sha256 not in record.namelist():
                    record.write(Folder(self.editor.root, self.before).path(file), file.sha256)

    def finish(self, kind: EditKind, summary: str, rows: int = 0, labels: int = 0) -> HistoryEntry:
        """Enter the step in the history. The entry that is returned has the full `summary`.

        Answers that follow each other in a review share one entry, and are undone singly.
        """
        editor, kept = self.editor, self.editor.manifest.files
        small = [
            f for c in self.before.configs.values() for f in [c.class_matrix, *c.extras.values()]
        ]
        small += [file for role, file in self.before.assets.items() if role != SHEET]
        self.save_files([file for file in small if file.path not in kept])
        facts = Facts(
            before=self.before.replace(history=self.before.history[-1:]),
            after=editor.manifest.replace(history=()),
            added=self.added,
            renamed=self.renamed,
            summary=summary,
        )
        with zipfile.ZipFile(self._draft, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as record:
            record.writestr(_FACTS, facts.model_dump_json())
        history, steps = list(self.before.history), 1
        if kind == "review" and history and history[-1].kind == kind:
            earlier = history.pop()
            rows, labels, steps = rows + earlier.rows, labels + earlier.labels, earlier.steps + 1
        if kind == "review":
            summary = f"{summary}: {counted(steps, 'answer')} changed {counted(labels, 'label')}"
        entry = HistoryEntry(
            id=sha256_of(self._draft),
            kind=kind,
            summary=summary,
            time=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            rows=rows,
            labels=labels,
            steps=steps,
            renamed=self.renamed,
        )
        editor.manifest = editor.manifest.replace(history=(*history, without_names(entry)))
        path = last_record(editor.root, editor.manifest.history)
        path.parent.mkdir(exist_ok=True)
        flush_to_disk(self._draft)
        self._draft.replace(path)
        return entry


def without_names(entry: HistoryEntry) -> HistoryEntry:
    """Take the names of questions, options, classes and configs out of a history entry.

    The history is published, so it must not show a name that the owner has dropped. A renaming's
    summary becomes, for example, "Renamed a class". Its old and new names are kept as hashes, so
    that `diff` can still match them.
    """
    if renamed := entry.renamed:
        old, new = (name_hash(name) for name in (renamed.old, renamed.new))
        what = f"{'an' if renamed.kind[0] in 'aeiou' else 'a'} {renamed.kind}"
        own = {name_hash(k): name_hash(v) for k, v in renamed.attributes.items()}
        hidden = renamed.replace(old=old, new=new, attributes=own)
        return entry.replace(summary=f"Renamed {what}", renamed=hidden)
    if entry.kind == "remove" and not entry.rows:
        return entry.replace(summary="Removed a config")
    if entry.kind not in ("add", "remove", "relabel", "review"):
        return entry.replace(summary="Changed the vocabulary")
    return entry


def name_hash(name: str) -> str:
    """Such as "#5d41402abc4b2a76". A hash stays as it is."""
    return name if re.fullmatch("#[0-9a-f]{16}", name) else f"#{hashed(name)}"


class SavedStep:
    """The record of a finished step."""

    def __init__(self, record: zipfile.ZipFile) -> None:
        self._record, self._names = record, set(record.namelist())
        self.facts = Facts.model_validate_json(record.read(_FACTS))

    @property
    def removed_rows(self) -> bool:
        return any(name.startswith(REMOVED_ROWS) for name in self._names)

    def table(self, name: str) -> pa.Table | None:
        if name not in self._names:
            return None
        return pq.ParquetFile(io.BytesIO(self._record.read(name))).read()

    def put_back(self, editor: Editor, file: FileRecord) -> None:
        """Restore a file, if it is one that the step dropped."""
        if file.sha256 in self._names:
            drafts = transaction.drafts(editor.root)
            editor.place(drafts / self._record.extract(file.sha256, drafts), file)


@contextmanager
def last_step(editor: Editor) -> Iterator[SavedStep]:
    history = editor.manifest.history
    if not history:
        raise DatasetFactoryError("There is no edit to undo.")
    path, refusal = last_record(editor.root, history), f"{history[-1].summary!r} can't be undone"
    if not path.is_file():
        raise DatasetFactoryError(
            f"{refusal}: this folder has no record of it. A record stays in the folder where the "
            f"edit was made, for {DEPTH} edits or until `purge`."
        )
    if sha256_of(path) != history[-1].id:
        raise DatasetFactoryError(f"{refusal}: its record {path} is damaged.")
    with zipfile.ZipFile(path) as record:
        yield SavedStep(record)
