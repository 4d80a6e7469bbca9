"""Copying a dataset's files and configs into another folder."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from ..folder import Editor, Folder
from ..folder.layout import CARD
from ..folder.transaction import drafts
from ..pages.card import render_card
from ..pages.editing import commit
from ..schemas.errors import DatasetFactoryError
from ..schemas.files import flush_to_disk, write_atomically
from ..schemas.manifest import FileRecord


def card_of(folder: Folder) -> str:
    try:
        return (folder.root / CARD).read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DatasetFactoryError(f"{CARD} is not UTF-8 text. Save it as UTF-8.") from error


def commit_with_card(editor: Editor, card: str) -> None:
    """Commit a new dataset, and then hand it a card whose owner's text the next commit keeps.

    In the other order, a kill would leave a folder that seems to hold someone's own README.
    """
    commit(editor)
    text = render_card(editor.folder, card)
    write_atomically(editor.root / CARD, text.encode(), drafts(editor.root))


def copy_files(source: Folder, files: Iterable[FileRecord], root: Path) -> None:
    for file in files:
        draft = Path(shutil.copyfile(source.path(file), drafts(root) / "copy"))
        flush_to_disk(draft)
        (root / file.path).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(root / file.path)


def rewrite_config(
    source: Folder,
    editor: Editor,
    name: str,
    read: Sequence[str],
    change: Callable[[pa.Table], Iterable[pa.Table]] = lambda table: [table],
) -> None:
    """Add a config of `source` anew, from the columns `read` after `change`.

    All else about it stays, and splits that shared their files with another config still do.
    """
    config = source.manifest.config(name)
    done = {
        files: copy
        for other, copy in editor.manifest.configs.items()
        for files in source.manifest.configs[other].splits.values()
    }
    shared = {split: done[fs].splits[split] for split, fs in config.splits.items() if fs in done}
    if todo := [split for split in config.splits if split not in shared]:
        # An editor without configs takes any name, whichever configs came from this one.
        scratch = Editor(editor.root, editor.manifest.replace(configs={}))
        batches = source.batches(name, read, todo)
        written = scratch.add_config(
            name,
            ((split, part) for split, table in batches for part in change(table)),
            config.provenance,
            attributes=config.attributes,
            matrix=source.class_matrix(name),
            shared=shared,
        )
        splits, columns = written.splits, written.columns
    else:
        splits, columns = shared, done[next(iter(config.splits.values()))].columns
    copy_files(source, [config.class_matrix, *config.extras.values()], editor.root)
    editor.put_config(name, config.replace(splits=splits, columns=columns))
