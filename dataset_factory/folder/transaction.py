"""The lock and the commit that keep a folder loadable, whenever its writer is killed.

New files get new names, so they disturb nothing. A commit writes the next manifest to a hidden
file, replaces the card and then the manifest, and only then removes files that are no longer
listed. The next writer finishes a commit that was cut short.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.files import write_atomically
from ..schemas.manifest import Manifest
from .layout import CARD, DATA, HIDDEN, MANIFEST, PENDING, is_named_by_content
from .reader import Folder

#: Gives a dataset's card, from the dataset and the card that it had.
RenderCard = Callable[[Folder, str], str]
#: What file managers and git leave in a folder that its owner thinks of as empty.
_HARMLESS = {".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".gitattributes", "lost+found"}


def is_dataset(root: Path) -> bool:
    return (root / MANIFEST).exists() or (root / PENDING).exists()


def drafts(root: Path) -> Path:
    """Where the lock's holder keeps files that are not yet whole."""
    return root / HIDDEN / "drafts"


@contextmanager
def locked(root: Path, render_card: RenderCard) -> Iterator[None]:
    """Be the folder's only writer, waiting for another if need be. Not re-entrant."""
    (root / HIDDEN).mkdir(parents=True, exist_ok=True)
    (root / HIDDEN / ".gitignore").write_text("*\n")
    lock = FileLock(root / HIDDEN / "lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        note(f"Waiting for another command that is writing to {root} …")
        lock.acquire()
    try:
        drafts(root).mkdir(exist_ok=True)
        _finish_commit(root, render_card)
        yield
    finally:
        try:
            _sweep(root)
        finally:
            lock.release()


@contextmanager
def claimed(root: Path, render_card: RenderCard) -> Iterator[None]:
    """`locked`, for a folder that is ours, empty or yet to be made.

    If the block fails and leaves no work to resume, nothing of ours stays behind.
    """
    _refuse_foreign(root)
    existed = root.exists()
    try:
        with locked(root, render_card):
            yield
    except BaseException:
        _abandon(root, existed)
        raise


def require_vacant(root: Path) -> None:
    """Refuse a folder in which a new dataset would overwrite something."""
    _refuse_foreign(root)
    if is_dataset(root):
        raise DatasetFactoryError(f"{root} holds a dataset already. Choose another folder.")


def commit(root: Path, manifest: Manifest, render_card: RenderCard) -> None:
    """Make `manifest` the folder's state. The caller holds the lock."""
    write_atomically(root / PENDING, manifest.to_json().encode(), drafts(root))
    _finish_commit(root, render_card)


def _finish_commit(root: Path, render_card: RenderCard) -> None:
    pending, card = root / PENDING, root / CARD
    if pending.exists():
        folder = Folder(root, Manifest.from_json(pending.read_bytes(), pending))
        previous = card.read_text("utf-8-sig", "surrogateescape") if card.exists() else ""
        text = render_card(folder, previous)
        write_atomically(card, text.encode("utf-8", "surrogateescape"), drafts(root))
        pending.replace(root / MANIFEST)


def _sweep(root: Path) -> None:
    """Remove drafts, and files of ours that the manifest doesn't list."""
    shutil.rmtree(drafts(root), ignore_errors=True)
    if (root / PENDING).exists() or ((root / CARD).exists() and not is_dataset(root)):
        return
    listed = Folder.open(root).manifest.files if is_dataset(root) else {}
    for path in root.glob(f"{DATA}/*/*"):
        with suppress(OSError):
            if path.relative_to(root).as_posix() not in listed and is_named_by_content(path):
                path.unlink()
    for folder in [*root.glob(f"{DATA}/*/"), root / DATA]:
        with suppress(OSError):
            folder.rmdir()


def _refuse_foreign(root: Path) -> None:
    if root.exists() and not root.is_dir():
        raise DatasetFactoryError(f"{root} is a file. Choose a new or empty folder.")
    if (root / MANIFEST).exists():
        Folder.open(root)
    elif root.exists() and not is_dataset(root):
        ours = {HIDDEN, DATA} if (root / HIDDEN).is_dir() else set()
        if foreign := sorted({entry.name for entry in root.iterdir()} - ours - _HARMLESS):
            raise DatasetFactoryError(
                f"{root} holds other files ({listing(foreign, 3)}). Choose a new or empty folder."
            )


def _abandon(root: Path, existed: bool) -> None:
    hidden = root / HIDDEN
    with suppress(OSError, Timeout), FileLock(hidden / "lock", timeout=0):
        if not is_dataset(root) and {e.name for e in hidden.iterdir()} <= {"lock", ".gitignore"}:
            shutil.rmtree(hidden)
            if not existed:
                root.rmdir()
