"""Changing a dataset folder, so that each commit also brings its card up to date."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from .folder import Editor, Folder, FolderLike, transaction
from .folder.edits.rewriting import follow_questions
from .folder.layout import absolute
from .folder.reader import show_commit
from .pages.card import render_card
from .pages.sheet import with_contact_sheet
from .schemas.manifest import Manifest


def commit(editor: Editor) -> None:
    """Make the editor's changes visible. The caller holds the lock."""
    follow_questions(editor)
    editor.manifest = with_contact_sheet(editor.folder, editor.add_file)
    transaction.commit(editor.root, editor.manifest, render_card)
    show_commit(editor.root)


def claimed(root: Path) -> AbstractContextManager[None]:
    """Hold the lock of a folder that is ours, empty or yet to be made."""
    return transaction.claimed(root, render_card)


@contextmanager
def locked(path: FolderLike) -> Iterator[Folder]:
    """An existing dataset, which no other writer changes during the block."""
    root = absolute(path)
    if not transaction.is_dataset(root):
        Folder.open(path)  # says what the folder is instead
    with transaction.locked(root, render_card):
        yield Folder.open(root)


@contextmanager
def edit(path: FolderLike) -> Iterator[Editor]:
    """Change an existing dataset. The change is committed if the block ends without an error."""
    with locked(path) as folder:
        editor = Editor(folder.root, folder.manifest)
        yield editor
        commit(editor)


@contextmanager
def create(path: FolderLike, manifest: Manifest) -> Iterator[Editor]:
    """Begin a dataset from a manifest without configs, in a folder that holds nothing else."""
    root = absolute(path)
    with claimed(root):
        transaction.require_vacant(root)
        editor = Editor(root, manifest)
        yield editor
        commit(editor)
