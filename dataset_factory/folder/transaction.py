"""Locking a folder and committing to it, so that it still loads if the writer is killed.

New files get new names, so none is overwritten. A commit replaces the manifest and then the card,
and only then removes the files that it has left behind. If it is cut short, the next writer makes
the card from the manifest. Nothing in the hidden folder decides what the dataset holds.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.files import flush_to_disk
from ..schemas.manifest import FileRecord, Manifest
from . import shard_cache
from .layout import CARD, DATA, HIDDEN, MANIFEST, PENDING, is_named_by_content, read_card
from .loading import note_if_unloadable
from .reader import Folder
from .undo_records import drop_unreachable

#: Gives a dataset's card, from the dataset and the card that it had.
RenderCard = Callable[[Folder, str], str]
#: What file managers and git leave in a folder that its owner thinks of as empty.
_HARMLESS = {".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".gitattributes", "lost+found"}
#: The files that writers have added or dropped since the last clean-up, one path a line.
_TOUCHED = f"{HIDDEN}/touched.txt"


def is_dataset(root: Path) -> bool:
    return (root / MANIFEST).exists()


def drafts(root: Path) -> Path:
    """Where the lock's holder keeps files that are not yet whole."""
    return root / HIDDEN / "drafts"


def mark_as_ours(root: Path, paths: Iterable[str]) -> None:
    """Let the clean-up remove these files if, by then, the manifest doesn't list them."""
    with (root / _TOUCHED).open("a", encoding="ascii") as file:
        file.writelines(f"\n{path}" for path in paths)


@contextmanager
def locked(root: Path, render_card: RenderCard) -> Iterator[None]:
    """Be the folder's only writer, waiting for another if need be. Not re-entrant."""
    (root / HIDDEN).mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), (root / HIDDEN / ".gitignore").open("x") as file:
        file.write("*\n")
    lock = FileLock(root / HIDDEN / "lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        note(f"Waiting for another command that is writing to {root} …")
        lock.acquire()
    try:
        _clear_drafts(root)
        drafts(root).mkdir()
        if (root / PENDING).exists() and is_dataset(root):
            _draft_card(Folder.open(root), render_card).replace(root / CARD)
            (root / PENDING).unlink()
        yield
    finally:
        try:
            _clean_up(root)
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
        raise DatasetFactoryError(
            f"{root} holds a dataset already. Choose another folder, or change this one: "
            "`dataset-factory add` gives it photos, and `dataset-factory relabel` answers."
        )


def commit(root: Path, manifest: Manifest, render_card: RenderCard) -> None:
    """Make `manifest` the folder's state. The caller holds the lock."""
    texts = [
        _draft(root, MANIFEST, manifest.to_json().encode()),
        _draft_card(Folder(root, manifest), render_card),
    ]
    if is_dataset(root):
        mark_as_ours(root, Folder.open(root).manifest.files.keys() - manifest.files.keys())
    else:
        texts.reverse()  # a folder that has a manifest must load
    (root / PENDING).touch()
    for text in texts:
        text.replace(root / text.name)
    (root / PENDING).unlink()


def _draft_card(folder: Folder, render_card: RenderCard) -> Path:
    text = render_card(folder, read_card(folder.root))
    return _draft(folder.root, CARD, text.encode("utf-8", "surrogateescape"))


def _draft(root: Path, name: str, content: bytes) -> Path:
    draft = drafts(root) / name
    draft.write_bytes(content)
    flush_to_disk(draft)
    return draft


def _clear_drafts(root: Path) -> None:
    shutil.rmtree(drafts(root), ignore_errors=True)
    with suppress(OSError):
        drafts(root).unlink()  # a file or a link in its place


def _clean_up(root: Path) -> None:
    """Remove drafts, and the files of ours that the manifest has dropped.

    A picture or small file that the owner's text in the card links to stays until `purge`.
    """
    _clear_drafts(root)
    if (root / PENDING).exists():
        return
    found = {path.relative_to(root).as_posix() for path in root.glob(f"{DATA}/*/*")}
    shards: Iterable[FileRecord] = ()
    if is_dataset(root):
        manifest, touched = Folder.open(root).manifest, root / _TOUCHED
        found &= set(touched.read_text("ascii", "replace").split() if touched.exists() else ())
        found -= manifest.files.keys()
        drop_unreachable(root, manifest.history)
        shards = manifest.files.values()
    shard_cache.drop_others(root, shards)
    card = read_card(root) if found else ""
    _delete_ours(root / name for name in found if name not in card or name.endswith(".parquet"))
    (root / _TOUCHED).unlink(missing_ok=True)


def delete_leftovers(folder: Folder) -> int:
    """Delete every file of ours under data/ that the manifest doesn't list, and count them."""
    listed = {folder.root / path for path in folder.manifest.files}
    return _delete_ours(set(folder.root.glob(f"{DATA}/*/*")) - listed)


def _delete_ours(paths: Iterable[Path]) -> int:
    """Files that users added or changed stay. Folders that become empty go too."""
    deleted = 0
    for path in paths:
        with suppress(OSError):
            if is_named_by_content(path):
                path.unlink()
                deleted += 1
                path.parent.rmdir()
                path.parent.parent.rmdir()
    return deleted


def _refuse_foreign(root: Path) -> None:
    if root.exists() and not root.is_dir():
        raise DatasetFactoryError(f"{root} is a file. Choose a new or empty folder.")
    if is_dataset(root):
        Folder.open(root)
    elif root.exists():
        ours = {HIDDEN, DATA} if (root / HIDDEN).is_dir() else set()
        if (root / PENDING).exists():
            ours.add(CARD)
        if foreign := sorted({entry.name for entry in root.iterdir()} - ours - _HARMLESS):
            raise DatasetFactoryError(
                f"{root} holds other files ({listing(foreign, 3)}). Choose a new or empty folder."
            )
    note_if_unloadable(root.absolute())


def _abandon(root: Path, existed: bool) -> None:
    """Windows can't remove a lock that is held, so it goes last, and only if no one took it."""
    hidden, ours = root / HIDDEN, {"lock", ".gitignore"}
    with suppress(OSError, Timeout):
        with FileLock(hidden / "lock", timeout=0):
            if is_dataset(root) or not {entry.name for entry in hidden.iterdir()} <= ours:
                return
        for name in ours:
            (hidden / name).unlink(missing_ok=True)
        hidden.rmdir()
        if not existed:
            root.rmdir()
