"""Making links to photos, as `folder.links` describes them."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..schemas.manifest import ASSETS
from .editor import Editor, Rows
from .links import LINK_SCHEMA, LINKS, Link, digest_of, path_from
from .photo_containers import stripped
from .reader import Folder
from .stored_photos import image_files


def linked_rows(editor: Editor, rows: Rows, photos: Path, files: Mapping[str, Path]) -> Rows:
    """Pass new rows on to the editor, which then links to their photos and doesn't store them.

    `files` has each id's path within the folder `photos`, or `photos` is the one file.
    """
    home = photos if photos.is_dir() else photos.parent
    folders = tuple(dict.fromkeys((*editor.manifest.photo_folders, path_from(editor.root, home))))
    number = folders.index(path_from(editor.root, home))
    tables = [editor.folder.links.table] if LINKS in editor.manifest.assets else []
    editor.manifest = editor.manifest.replace(photo_folders=folders)

    def link(row: str, stored: bytes) -> Link:
        content, path = files[row].read_bytes(), files[row].relative_to(home).as_posix()
        converted = stripped(content) != stored
        digest = digest_of(content if converted else stored)
        sizes, white = (len(content), len(stored)), editor.manifest.source.white
        return Link(row, number, os.fsencode(path), *sizes, digest, converted, white)

    for split, table in rows:
        links = map(link, table["id"].to_pylist(), image_files(table))
        tables.append(pa.Table.from_pylist([link._asdict() for link in links], LINK_SCHEMA))
        yield split, table
    _put_links(editor, pa.concat_tables(tables))


def link_like(editor: Editor, source: Folder, ids: Collection[str]) -> None:
    """Let a new dataset link to the same photos as these rows of `source`, if that has links.

    Call it before the rows are written. They then need no `image` column.
    """
    if source.manifest.photo_folders:
        links = source.links
        folders = [path_from(editor.root, folder) for folder in links.folders]
        editor.manifest = editor.manifest.replace(photo_folders=folders)
        wanted = pa.array(list(ids), pa.string())
        _put_links(editor, links.table.filter(pc.is_in(links.table["id"], wanted)))


def _put_links(editor: Editor, table: pa.Table) -> None:
    file = editor.add_table(ASSETS, "photo-links", table.combine_chunks())
    editor.manifest = editor.manifest.replace(assets={**editor.manifest.assets, LINKS: file})
