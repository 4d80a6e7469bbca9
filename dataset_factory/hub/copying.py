"""Copying a dataset's files and configs into another folder."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from ..editing import commit
from ..folder import Editor, Folder
from ..folder.layout import CARD, read_card
from ..folder.transaction import drafts
from ..pages.card import render_card
from ..schemas.files import write_atomically
from ..schemas.manifest import FileRecord
from ..schemas.tables import check_rules
from .baseline import inherit


def commit_copy(source: Folder, editor: Editor) -> None:
    """Commit a new copy of a dataset, with the text that its owner wrote in the card.

    The card is written after the commit. Otherwise a crash between the two would leave a folder
    with only a README, which looks like someone's own.
    """
    commit(editor)
    card = render_card(editor.folder, read_card(source.root))
    content = card.encode("utf-8", "surrogateescape")
    write_atomically(editor.root / CARD, content, drafts(editor.root))
    inherit(source, editor.folder, card)


def copy_files(source: Folder, files: Iterable[FileRecord], editor: Editor) -> None:
    for file in files:
        editor.place(Path(shutil.copyfile(source.path(file), drafts(editor.root) / "copy")), file)


def rewrite_config(
    source: Folder,
    editor: Editor,
    name: str,
    read: Sequence[str],
    change: Callable[[pa.Table], Iterable[pa.Table]] = lambda table: [table],
) -> None:
    """Copy a config, reading only the columns `read` and passing each table through `change`.

    Everything else stays the same, including its revision. Splits that shared their files with
    another config still do.
    """
    config = source.manifest.config(name)
    copies = {
        files: copy
        for other, copy in editor.manifest.configs.items()
        for files in source.manifest.configs[other].splits.values()
    }
    splits = {s: copies[files].splits[s] for s, files in config.splits.items() if files in copies}
    if todo := [split for split in config.splits if split not in splits]:
        batches = source.batches(name, read, todo)
        rows = ((split, part) for split, table in batches for part in change(table))
        vocabulary = source.manifest.vocabulary_of(name)
        columns, written = editor.write_rows(
            name, rows, vocabulary, config.shards, check=check_rules
        )
        splits |= written
    else:
        columns = copies[next(iter(config.splits.values()))].columns
    copy_files(source, [config.class_matrix, *config.extras.values()], editor)
    ordered = {split: splits[split] for split in config.splits}
    editor.put_config(name, config.replace(splits=ordered, columns=columns))
