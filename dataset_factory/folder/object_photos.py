"""Storing and removing the whole photos of a dataset of objects. `folder.objects` reads them."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..schemas.columns import IMAGE
from ..schemas.manifest import ASSETS, PHOTO_LIST, FileRecord
from .editor import Editor
from .linking import link_like
from .objects import FILE_FIELDS, PHOTO_FILES, PHOTO_SCHEMA, is_by_photo, photo_list, whole_photos
from .reader import Folder
from .shards import SHARD_BYTES

#: Reading one photo reads its row group, which has about this many bytes.
_GROUP_BYTES = 1 << 20


class PhotoWriter:
    """Packs photos into assets, unless they are `linked`, and at last writes their list."""

    def __init__(self, editor: Editor, linked: bool = False) -> None:
        self._editor, self._linked, self._waiting = editor, linked, dict[str, bytes]()
        self._digests, self._roles = dict[str, bytes](), dict[str, str]()
        self._bytes = self._files = 0

    def write(self, photos: Iterable[tuple[str, bytes]]) -> None:
        for name, content in photos:
            self._digests[name] = hashlib.sha256(content).digest()
            if not self._linked:
                self._waiting[name], self._bytes = content, self._bytes + len(content)
            if self._bytes >= SHARD_BYTES:
                self._flush()

    def close(self, listed: pa.Table) -> None:
        """`listed` has the columns of `PHOTO_SCHEMA`, but needs no `digest` or `file`."""
        self._flush()
        names = listed["id"].to_pylist()
        columns = {name: listed[name] for name in listed.column_names}
        columns["digest"] = [self._digests[name] for name in names]
        columns["file"] = [self._roles.get(name, "") for name in names]
        _put_table(self._editor, PHOTO_LIST, "photo-list", pa.table(columns, PHOTO_SCHEMA))

    def _flush(self) -> None:
        if self._waiting:
            images = pa.array([{"bytes": content} for content in self._waiting.values()], IMAGE)
            role, table = (
                f"{PHOTO_FILES}{self._files:05}",
                {"id": [*self._waiting], "image": images},
            )
            _put_table(self._editor, role, f"photos-{self._files:05}", pa.table(table))
            self._roles |= dict.fromkeys(self._waiting, role)
            self._waiting, self._bytes, self._files = {}, 0, self._files + 1


def put_file_fields(editor: Editor, fields: Mapping[str, Any]) -> None:
    content = json.dumps(fields).encode()
    _put_asset(editor, FILE_FIELDS, editor.add_file(ASSETS, "as-imported.json", content))


def copy_photos(source: Folder, editor: Editor, names: Collection[str], embed: bool) -> None:
    """Give a new dataset these photos of `source`. Links stay links, unless they `embed`."""
    listed = photo_list(source)
    listed = listed.filter(pc.is_in(listed["id"], pa.array(list(names), pa.string())))
    put_file_fields(
        editor, json.loads(source.path(source.manifest.assets[FILE_FIELDS]).read_bytes())
    )
    if embed or any(role.startswith(PHOTO_FILES) for role in source.manifest.assets):
        writer = PhotoWriter(editor)
        writer.write(whole_photos(source, listed["id"].to_pylist()))
        writer.close(listed)
    else:
        link_like(editor, source, names)
        _put_table(editor, PHOTO_LIST, "photo-list", listed)


def drop_photos(editor: Editor, names: Collection[str]) -> None:
    """Take these photos out of every asset. Their objects must be gone already."""
    gone, folder = pa.array(list(names), pa.string()), editor.folder
    for role, file in folder.manifest.assets.items():
        if is_by_photo(role) and any(len(hit) for hit in folder.shard(file, ["id"], names)):
            table = pq.read_table(pa.BufferReader(folder.path(file).read_bytes()))
            left = table.filter(pc.invert(pc.is_in(table["id"], gone)))
            _put_table(editor, role, PurePosixPath(file.path).name.rpartition("-")[0], left)


def _put_table(editor: Editor, role: str, name: str, table: pa.Table) -> None:
    if not role.startswith(PHOTO_FILES):
        return _put_asset(editor, role, editor.add_table(ASSETS, name, table.combine_chunks()))
    rows, sink = max(1, _GROUP_BYTES * len(table) // (table.nbytes + 1)), pa.BufferOutputStream()
    pq.write_table(
        table, sink, rows, compression="none", use_dictionary=False, write_statistics=False
    )
    content = sink.getvalue().to_pybytes()
    return _put_asset(editor, role, editor.add_file(ASSETS, f"{name}.parquet", content))


def _put_asset(editor: Editor, role: str, file: FileRecord) -> None:
    editor.manifest = editor.manifest.replace(assets={**editor.manifest.assets, role: file})
