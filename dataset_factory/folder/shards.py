"""Writing one split as Parquet shards, in bounded memory."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..schemas.columns import IMAGE_COLUMNS
from ..schemas.manifest import FileRecord
from .answer_column import AnswerColumn

GROUP_ROWS = 100
#: Xet stores the images that configs share once, but for about 100 kB at each end of a row group.
#: So a group of small images grows, by `GROUP_ROWS` at a time, until it has this many bytes.
GROUP_IMAGE_BYTES = 4 << 20
MOST_GROUP_ROWS = 1000
#: The Hub's viewer fails on row groups over 300 MB, which 100 large photos can reach.
GROUP_BYTES = 64 << 20
#: An edit rewrites whole shards, and one of this size or length takes a fraction of a second.
SHARD_BYTES = 48 << 20
SHARD_ROWS = 4000

_COMPRESSED_ALREADY = tuple(f"{name}.bytes" for name in IMAGE_COLUMNS)


def is_small(shard: FileRecord) -> bool:
    """Whether a shard has room for more rows, and is quickly written again."""
    return shard.rows < SHARD_ROWS and shard.size < SHARD_BYTES // 4


class ShardWriter:
    """Cuts a stream of rows into row groups and shards. The same rows give the same files.

    Each shard is written to `draft`, and then handed to `keep(draft, number, rows)`. With
    `answers`, the rows gain that column.
    """

    def __init__(
        self,
        schema: pa.Schema,
        draft: Path,
        keep: Callable[[Path, int, int], FileRecord],
        answers: AnswerColumn | None,
    ) -> None:
        self._schema, self._draft, self._keep = schema, draft.absolute(), keep
        self._answers, self._waiting = answers, schema.empty_table()
        self._writer: pq.ParquetWriter | None = None
        self._rows = 0
        self._files: list[FileRecord] = []

    def write(self, table: pa.Table) -> None:
        self._waiting = pa.concat_tables([self._waiting, table])
        while (rows := self._full_group()) or self._waiting.nbytes >= GROUP_BYTES:
            self._write_group(rows or len(self._waiting))

    def close(self) -> tuple[FileRecord, ...]:
        while len(self._waiting):
            self._write_group(self._full_group() or len(self._waiting))
        self._finish_shard()
        return tuple(self._files)

    def _full_group(self) -> int:
        """The length of the next group, or 0 if more rows must come. All configs cut alike."""
        for rows in range(GROUP_ROWS, len(self._waiting) + 1, GROUP_ROWS):
            if rows >= MOST_GROUP_ROWS or "features" in self._schema.names:
                return rows
            if "image" in self._schema.names:
                images = pc.struct_field(self._waiting["image"].slice(0, rows), "bytes")
                if pc.sum(pc.binary_length(images), min_count=0).as_py() >= GROUP_IMAGE_BYTES:
                    return rows
        return 0

    def _write_group(self, rows: int) -> None:
        group = self._waiting.slice(0, rows)
        while len(group) > 1 and group.nbytes > GROUP_BYTES:
            group = group.slice(0, len(group) - 1)
        rest = self._waiting.slice(len(group))
        self._waiting = rest if len(rest) else self._schema.empty_table()
        group = self._answers.added_to(group) if self._answers else group
        self._writer = self._writer or self._open(group.schema)
        self._writer.write_table(group.combine_chunks())
        self._rows += len(group)
        if self._draft.stat().st_size >= SHARD_BYTES or self._rows >= SHARD_ROWS:
            self._finish_shard()

    def _open(self, schema: pa.Schema) -> pq.ParquetWriter:
        light = [leaf for leaf in _leaves(schema) if leaf not in _COMPRESSED_ALREADY]
        return pq.ParquetWriter(
            self._draft,
            schema,
            compression=dict.fromkeys(light, "zstd"),
            use_dictionary=False,
            write_statistics=["id", "label"],
            write_page_index=True,
        )

    def _finish_shard(self) -> None:
        if self._writer is not None:
            self._writer.close()
            file = self._keep(self._draft, len(self._files), self._rows)
            self._files.append(file.replace(answers=self._answers and self._answers.key))
            self._writer, self._rows = None, 0


def _leaves(schema: pa.Schema) -> list[str]:
    """The names that Parquet gives to the leaves of nested columns."""
    sink = pa.BufferOutputStream()
    pq.write_metadata(schema, sink)
    return [column.path for column in pq.ParquetFile(sink.getvalue()).schema]
