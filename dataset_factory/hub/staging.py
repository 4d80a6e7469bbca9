"""Lay a dataset out in a temporary folder, exactly as it will be published."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa

from ..folder import Editor, Folder
from ..folder.answer_column import stored_schema
from ..folder.layout import CARD
from ..folder.links import LINKS
from ..folder.object_photos import copy_photos
from ..folder.objects import FILE_FIELDS, photo_list
from ..folder.photos import without_metadata
from ..folder.selection import SWEEP_ASSETS, has_images
from ..folder.stored_photos import image_files
from ..folder.transaction import drafts
from ..pages.card import render_card
from ..pages.sheet import with_contact_sheet
from ..parallel.progress import note
from ..schemas.columns import IMAGE, IMAGE_COLUMNS
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import ASSETS, PHOTO_LIST, Manifest
from .copying import copy_files, rewrite_config
from .fingerprints import FINGERPRINTS, fingerprints_of, to_parquet


@contextmanager
def staged(folder: Folder, images: bool) -> Iterator[Folder]:
    """The dataset to upload: with photos but not their metadata, or with fingerprints instead."""
    manifest = folder.manifest
    with tempfile.TemporaryDirectory(prefix="dataset-factory-") as temporary:
        assets = {r: file for r, file in manifest.assets.items() if r not in (FINGERPRINTS, LINKS)}
        editor = Editor(
            Path(temporary) / "dataset", manifest.replace(assets=assets, photo_folders=())
        )
        drafts(editor.root).mkdir(parents=True)
        if has_images(manifest) and not images:
            _leave_images_out(folder, editor)
        elif manifest.photo_folders:
            _leave_metadata_out(folder, editor)  # which embeds the linked photos
            if manifest.of_objects:
                copy_photos(folder, editor, photo_list(folder)["id"].to_pylist(), embed=True)
        elif not (manifest.source.shareable_images or manifest.of_objects) and _has_metadata(
            folder
        ):
            note("The photos hold metadata, such as a place or an owner. It is left out.")
            _leave_metadata_out(folder, editor)
        else:
            for file in editor.manifest.files.values():
                _link(folder.path(file).resolve(), editor.root / file.path)
        _add_pictures(folder, editor)
        yield editor.folder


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
        if columns != dict.fromkeys(config.splits, tuple(stored_schema(manifest, name).names)):
            raise DatasetFactoryError(f"`datasets` finds other splits or columns in {name!r}.")


def _link(source: Path, target: Path) -> None:
    """A hard link is best, since it outlives a writer that replaces the config meanwhile."""
    target.parent.mkdir(parents=True, exist_ok=True)
    for link in (target.hardlink_to, target.symlink_to):
        with suppress(OSError):
            return link(source)
    shutil.copyfile(source, target)
    return None


def _leave_images_out(folder: Folder, editor: Editor) -> None:
    """Copy the dataset without image columns, and without any other file that may show a photo."""
    manifest = editor.manifest
    harmless = (*SWEEP_ASSETS, PHOTO_LIST, FILE_FIELDS)
    assets = {role: file for role, file in manifest.assets.items() if role in harmless}
    editor.manifest = manifest.replace(configs={}, assets=assets, source_files={})
    copy_files(folder, editor.manifest.files.values(), editor)
    for name, config in manifest.configs.items():
        columns = [column for column in config.columns if column not in IMAGE_COLUMNS]
        rewrite_config(folder, editor, name, columns)


def _leave_metadata_out(folder: Folder, editor: Editor) -> None:
    def cleaned(table: pa.Table) -> Iterator[pa.Table]:
        if "image" in table.column_names:
            images = pa.array([{"bytes": content} for content in _cleaned(table)], IMAGE)
            table = table.drop_columns("image").append_column("image", images)
        yield table

    editor.manifest = editor.manifest.replace(configs={})
    copy_files(folder, editor.manifest.files.values(), editor)
    for name, config in folder.manifest.configs.items():
        rewrite_config(folder, editor, name, config.columns, cleaned)


def _has_metadata(folder: Folder) -> bool:
    """Release 0.1 stored most photos as they came, and no manifest says which release did."""
    configs = folder.manifest.configs.values()
    shards = {file for config in configs if "image" in config.columns for file in config.shards}
    tables = (table for file in shards for table in folder.shard(file, ["id", "image"]))
    return any(_cleaned(table) != image_files(table) for table in tables)


def _cleaned(table: pa.Table) -> list[bytes]:
    return list(map(without_metadata, image_files(table), table["id"].to_pylist()))


def _add_pictures(folder: Folder, editor: Editor) -> None:
    """A contact sheet of the images that go up, and the fingerprints of those that don't."""
    editor.manifest = with_contact_sheet(editor.folder, editor.add_file, consent=True)
    columns = [config.columns for config in editor.manifest.configs.values()]
    joinable = any({"file_name", "photo"} & {*names} and "image" not in names for names in columns)
    if joinable and (found := fingerprints_of(folder)):
        file = editor.add_file(ASSETS, "photo-fingerprints.parquet", to_parquet(found))
        assets = {**editor.manifest.assets, FINGERPRINTS: file}
        editor.manifest = editor.manifest.replace(assets=assets)
