"""Storing the whole photos of a dataset of objects, as `folder.objects` describes them."""

import json
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..schemas.manifest import ASSETS, PHOTO_LIST, FileRecord
from .editor import Editor
from .objects import FILE_FIELDS, PHOTO_FILES, PHOTO_SCHEMA
from .shards import SHARD_BYTES

#: Reading one photo reads its row group, which has about this many bytes.
_GROUP_BYTES = 1 << 20


class PhotoWriter:
    """Packs photos into assets. `roles` then has the asset of each photo."""

    def __init__(self, editor: Editor) -> None:
        self._editor, self._waiting = editor, list[pa.Table]()
        self._bytes = self._files = 0
        self.roles: dict[str, str] = {}

    def write(self, photos: pa.Table) -> None:
        """`photos` has the columns `id` and `image`."""
        self._waiting.append(photos.select(["id", "image"]))
        self._bytes += self._waiting[-1].nbytes
        if self._bytes >= SHARD_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            role, table = f"{PHOTO_FILES}{self._files:05}", pa.concat_tables(self._waiting)
            _put_photo_file(self._editor, role, table)
            self.roles |= dict.fromkeys(table["id"].to_pylist(), role)
            self._waiting, self._bytes, self._files = [], 0, self._files + 1


def put_photo_list(editor: Editor, photos: pa.Table) -> None:
    table = photos.cast(PHOTO_SCHEMA).combine_chunks()
    _put_asset(editor, PHOTO_LIST, editor.add_table(ASSETS, "photo-list", table))


def put_file_fields(editor: Editor, fields: Mapping[str, Any]) -> None:
    content = json.dumps(fields).encode()
    _put_asset(editor, FILE_FIELDS, editor.add_file(ASSETS, "as-imported.json", content))


def _put_photo_file(editor: Editor, role: str, photos: pa.Table) -> None:
    rows, sink = max(1, _GROUP_BYTES * len(photos) // photos.nbytes), pa.BufferOutputStream()
    pq.write_table(
        photos, sink, rows, compression="none", use_dictionary=False, write_statistics=False
    )
    name = f"photos-{role.removeprefix(PHOTO_FILES)}.parquet"
    _put_asset(editor, role, editor.add_file(ASSETS, name, sink.getvalue().to_pybytes()))


def _put_asset(editor: Editor, role: str, file: FileRecord) -> None:
    editor.manifest = editor.manifest.replace(assets={**editor.manifest.assets, role: file})
