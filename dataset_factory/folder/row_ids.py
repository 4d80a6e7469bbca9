"""The ids of a dataset's rows. An edit asks for them several times, and they are read only once."""

from collections.abc import Iterable
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..parallel.threads import thread_map
from ..schemas.manifest import DEFAULT, FileRecord
from .reader import Folder

#: A shard's ids are kept for as long as the manifest from which its record came.
_read: WeakKeyDictionary[FileRecord, pa.Array] = WeakKeyDictionary()


def ids_in(folder: Folder, shard: FileRecord) -> pa.Array:
    if (ids := _read.get(shard)) is None:
        ids = _read[shard] = pa.concat_tables(folder.shard(shard, ["id"]))["id"].combine_chunks()
    return ids


def ids_of_shards(folder: Folder, shards: Iterable[FileRecord]) -> pa.ChunkedArray:
    return pa.chunked_array(list(thread_map(partial(ids_in, folder), shards)), pa.string())


def dataset_ids(folder: Folder, config: str = DEFAULT) -> list[str]:
    """In the order of `Folder.labels`."""
    return ids_of_shards(folder, folder.manifest.config(config).shards).to_numpy().tolist()


def splits_of(folder: Folder, ids: Iterable[str]) -> dict[str, str]:
    """The split of each of these rows. Ids that the dataset lacks are left out."""
    wanted, found = pa.array(list(ids), pa.string()), dict[str, str]()
    for split, shards in folder.manifest.config(DEFAULT).splits.items() if wanted else ():
        own = ids_of_shards(folder, shards)
        found |= dict.fromkeys(own.filter(pc.is_in(own, wanted)).to_pylist(), split)
    return found


def holds(folder: Folder, shard: FileRecord, ids: pa.Array) -> np.ndarray:
    """For each row of a shard, whether it is one of `ids`."""
    return pc.is_in(ids_in(folder, shard), ids).to_numpy(zero_copy_only=False)
