"""The recorded random sample, and a model's answers for it from fits that didn't learn them.

Both are Parquet tables with an `id` column, so removing a photo takes it out of them. They name
attributes, and `follow_names` keeps those names up to date.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..schemas.errors import DatasetFactoryError
from ..schemas.guesses import Guesses
from ..schemas.labels import Labels
from ..schemas.manifest import ASSETS, FileRecord
from ..schemas.vocabulary import Vocabulary
from .editor import Editor
from .reader import Folder

#: The role of the sample among the manifest's assets.
SAMPLE = "sample"
#: The extra file of a config whose model was made after somebody answered photos of the sample.
LEARNED_FILE = "learned.parquet"

#: A row for each draw, and each photo that it could reach. `given` has the attributes of the
#: questions that the photo had answers to by then. The others are `evaluation.sampling.Draw`'s.
_SAMPLE = pa.schema(
    {
        "id": pa.string(),
        "draw": pa.int32(),
        "pool": pa.int32(),
        "size": pa.float32(),
        "place": pa.int32(),
        "given": pa.list_(pa.string()),
    }
)
#: A row for each label that the model may have learned. `label` and `score` come from a fit
#: without it, and are -1 and NaN if there was no such fit.
_LEARNED = pa.schema(
    {"id": pa.string(), "attribute": pa.string(), "label": pa.int8(), "score": pa.float32()}
)


@dataclass(frozen=True)
class RecordedDraw:
    """One draw, over N photos and Q questions. See `evaluation.sampling.Draw`."""

    size: np.ndarray
    place: np.ndarray
    open: np.ndarray
    pool: int

    def without(self, photos: np.ndarray) -> Self:
        """The draw as if it couldn't have reached these photos (N,)."""
        left_out = np.sort(self.place[photos & (self.place >= 0)])
        place = np.where(photos, -1, self.place - np.searchsorted(left_out, self.place))
        pool = self.pool - int((photos & (self.size > 0)).sum())
        return type(self)(self.size * ~photos, place, self.open & ~photos[:, None], pool)


@dataclass(frozen=True)
class Sample:
    """All draws so far. A dataset without a sample has an empty one."""

    table: pa.Table

    @classmethod
    def read(cls, folder: Folder) -> Self:
        return cls(_read(folder, folder.manifest.assets.get(SAMPLE), _SAMPLE))

    @property
    def ids(self) -> list[str]:
        """The photos that were drawn, in the order to answer them."""
        drawn = self.table.filter(pc.field("place") >= 0)
        order = drawn.sort_by([("draw", "ascending"), ("place", "ascending")])
        return list(dict.fromkeys(order["id"].to_pylist()))

    def draws(self, ids: np.ndarray, vocabulary: Vocabulary) -> list[RecordedDraw]:
        """Each draw, over these photos and the vocabulary's questions."""
        return [
            _aligned(self.table.filter(pc.field("draw") == number), ids, vocabulary)
            for number in np.unique(self.table["draw"])
        ]

    def add(self, editor: Editor, ids: np.ndarray, draw: RecordedDraw, asked: Vocabulary) -> None:
        """Record one more draw over these photos."""
        rows = np.flatnonzero(draw.size > 0)
        patterns, pattern_of = np.unique(draw.open[rows], axis=0, return_inverse=True)
        given = [
            [
                a
                for q, is_open in zip(asked.questions, own, strict=True)
                if not is_open
                for a in q.attributes
            ]
            for own in patterns
        ]
        number = int(np.max(self.table["draw"].to_numpy(), initial=-1)) + 1
        columns = {
            "id": ids[rows],
            "draw": np.full(len(rows), number),
            "pool": np.full(len(rows), draw.pool),
            "size": draw.size[rows],
            "place": draw.place[rows],
            "given": pa.array(given, _SAMPLE.field("given").type).take(pattern_of.ravel()),
        }
        _put_sample(editor, pa.concat_tables([self.table, pa.table(columns).cast(_SAMPLE)]))


def learned_extra(given: Labels, learned: np.ndarray, held_out: Guesses) -> dict[str, bytes]:
    """The extra file for a model that may have learned the labels `learned` (N, A) of `given`."""
    rows, columns = np.nonzero(learned)
    names = np.array(given.names, object)
    values = given.ids[rows], names[columns], held_out.labels[learned], held_out.scores[learned]
    table = pa.table(list(values), _LEARNED.names).cast(_LEARNED)
    return {LEARNED_FILE: _parquet(table)} if len(rows) else {}


def read_learned(folder: Folder, config: str, given: Labels) -> tuple[np.ndarray, Guesses]:
    """What `learned_extra` stored, in the rows and columns of `given`."""
    table = _read(folder, folder.manifest.config(config).extras.get(LEARNED_FILE), _LEARNED)
    rows, columns = _places(table["id"], given.ids), _places(table["attribute"], given.names)
    present = (rows >= 0) & (columns >= 0)
    cells, held_out = (rows[present], columns[present]), Guesses.of(None, given)
    learned = np.zeros(given.attributes.shape, bool)
    learned[cells], held_out.scores[cells] = True, 0
    # Options that were merged have one name by now.
    np.maximum.at(held_out.labels, cells, table["label"].to_numpy()[present])
    np.add.at(held_out.scores, cells, table["score"].to_numpy()[present])
    return learned, held_out


def follow_names(editor: Editor, new_name: Callable[[str], str | None]) -> None:
    """Rename attributes in both kinds of table, and drop those whose new name is None."""

    def renamed(names: pa.Array) -> pa.Array:
        coded = names.dictionary_encode()
        new = pa.array(map(new_name, coded.dictionary.to_pylist()), pa.string())
        return new.take(coded.indices)

    if len(table := Sample.read(editor.folder).table):
        lists = table["given"].combine_chunks()
        given = pa.ListArray.from_arrays(lists.offsets, renamed(lists.values))
        _put_sample(editor, table.drop_columns("given").append_column("given", given))
    for name, config in editor.manifest.configs.items():
        if len(table := _read(editor.folder, config.extras.get(LEARNED_FILE), _LEARNED)):
            table = table.set_column(1, "attribute", renamed(table["attribute"].combine_chunks()))
            editor.put_extras(name, {LEARNED_FILE: _parquet(table.drop_null())})


def _aligned(table: pa.Table, ids: np.ndarray, vocabulary: Vocabulary) -> RecordedDraw:
    pool, table = table["pool"][0].as_py(), table.filter(_places(table["id"], ids) >= 0)
    rows, lists = _places(table["id"], ids), table["given"].combine_chunks()
    size, place = np.zeros(len(ids)), np.full(len(ids), -1)
    size[rows], place[rows] = table["size"], table["place"]
    given = np.zeros((len(ids), len(vocabulary.names) + 1), bool)  # -1 takes unknown names
    given[rows[pc.list_parent_indices(lists)], _places(lists.flatten(), vocabulary.names)] = True
    closed = np.stack([given[:, q.columns].any(axis=1) for q in vocabulary.questions], axis=1)
    return RecordedDraw(size, place, ~closed & (size > 0)[:, None], pool)


def _places(names: pa.Array | pa.ChunkedArray, among: Sequence[str] | Iterable[str]) -> np.ndarray:
    return pc.index_in(names, pa.array(among, pa.string())).fill_null(-1).to_numpy()


def _put_sample(editor: Editor, table: pa.Table) -> None:
    file = editor.add_table(ASSETS, SAMPLE, table.cast(_SAMPLE))
    editor.manifest = editor.manifest.replace(assets={**editor.manifest.assets, SAMPLE: file})


def _read(folder: Folder, file: FileRecord | None, schema: pa.Schema) -> pa.Table:
    tables = [] if file is None else list(folder.shard(file, schema.names))
    try:
        return pa.concat_tables([schema.empty_table(), *(table.cast(schema) for table in tables)])
    except (ValueError, pa.ArrowException) as error:
        raise DatasetFactoryError(f"{file and file.path} is damaged: {error}") from error


def _parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return sink.getvalue().to_pybytes()
