"""A folder in the form in which it is published, laid out in a temporary directory."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..folder import Editor, Folder
from ..folder.layout import CARD
from ..folder.selection import SWEEP_ASSETS, has_images
from ..folder.transaction import drafts
from ..pages.card import render_card
from ..pages.sheet import with_contact_sheet
from ..schemas.columns import COLUMNS, IMAGE
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import Manifest
from .copying import copy_files, rewrite_config


@contextmanager
def staged(folder: Folder, images: bool) -> Iterator[Folder]:
    """The dataset with its images, or with every trace of them left out."""
    with tempfile.TemporaryDirectory(prefix="dataset-factory-") as temporary:
        root = Path(temporary) / "dataset"
        drafts(root).mkdir(parents=True)
        stage = _linked if images or not has_images(folder.manifest) else _labels_only
        yield Folder(root, stage(folder, root))


def check_loads(root: Path, manifest: Manifest) -> None:
    """Open each config with `datasets`, as a reader will, and decode each split's first row."""
    import datasets

    (root / CARD).write_text(render_card(Folder(root, manifest), ""), "utf-8")
    cache = str(root.parent / "cache")
    for name, config in manifest.configs.items():
        try:
            splits = datasets.load_dataset(str(root), name, streaming=True, cache_dir=cache)
            columns = {split: tuple(next(iter(rows))) for split, rows in splits.items()}
        except Exception as error:
            raise DatasetFactoryError(f"`datasets` can't load config {name!r}: {error}") from error
        if columns != dict.fromkeys(config.splits, config.columns):
            raise DatasetFactoryError(f"`datasets` finds other splits or columns in {name!r}.")


def _linked(folder: Folder, root: Path) -> Manifest:
    for file in folder.manifest.files.values():
        _link(folder.path(file).resolve(), root / file.path)
    editor = Editor(root, folder.manifest)
    return with_contact_sheet(editor.folder, editor.add_file, consent=True)


def _link(source: Path, target: Path) -> None:
    """A hard link is best, since it outlives a writer that replaces the config meanwhile."""
    target.parent.mkdir(parents=True, exist_ok=True)
    for link in (target.hardlink_to, target.symlink_to):
        with suppress(OSError):
            return link(source)
    shutil.copyfile(source, target)
    return None


def _labels_only(folder: Folder, root: Path) -> Manifest:
    """Of the assets, only those that are known to show no photo stay."""
    manifest = folder.manifest
    assets = {role: file for role, file in manifest.assets.items() if role in SWEEP_ASSETS}
    copy_files(folder, assets.values(), root)
    editor = Editor(root, manifest.replace(configs={}, assets=assets))
    for name, config in manifest.configs.items():
        columns = [column for column in config.columns if COLUMNS[column].type != IMAGE]
        rewrite_config(folder, editor, name, columns)
    return editor.manifest
