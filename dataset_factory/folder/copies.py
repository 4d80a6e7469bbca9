"""Rows whose image files are the same, byte for byte."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

Groups = tuple[tuple[str, ...], ...]


def image_files(table: pa.Table, column: str = "image") -> list[bytes]:
    return pc.struct_field(table[column], "bytes").to_pylist()


class Copies:
    """Gathers rows by the hash of their image."""

    def __init__(self) -> None:
        self.ids: dict[bytes, list[str]] = defaultdict(list)
        self.splits: dict[str, str] = {}

    def add(self, split: str, ids: Iterable[str], digests: Iterable[bytes]) -> None:
        for row, digest in zip(ids, digests, strict=True):
            self.ids[digest].append(row)
            self.splits[row] = split

    def watch(self, rows: Iterable[tuple[str, pa.Table]]) -> Iterator[tuple[str, pa.Table]]:
        """Pass a stream of (split, table) on, and gather its rows."""
        for split, table in rows:
            if "image" in table.column_names:
                self.add(split, table["id"].to_pylist(), map(digest_of, image_files(table)))
            yield split, table

    @property
    def across_splits(self) -> Groups:
        return across_splits(self.ids.values(), self.splits)


def digest_of(content: bytes | None) -> bytes:
    return hashlib.sha256(content or b"").digest()


def across_splits(groups: Iterable[Sequence[str]], splits: Mapping[str, str]) -> Groups:
    """The groups, cut to the ids in `splits`, that lie in more than one split."""
    present = ([row for row in group if row in splits] for group in groups)
    return tuple(sorted({tuple(sorted(g)) for g in present if len({splits[r] for r in g}) > 1}))
