"""Reading a dataset folder."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import ARRAY_COLUMNS, Labels
from ..schemas.manifest import DEFAULT, FileRecord, Manifest
from . import class_matrix
from .layout import HIDDEN, MANIFEST

#: Rows in a batch that holds no images. Larger batches spread the cost of each call.
LIGHT_ROWS = 2000


@dataclass(frozen=True)
class Folder:
    """A dataset as it stood when it was opened."""

    root: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | Path) -> Self:
        root = Path(path).expanduser()
        if not (root / MANIFEST).is_file():
            if (root / HIDDEN).is_dir():
                problem = "is unfinished. Run the command that began it again to finish it"
            elif root.exists():
                problem = f"is not a dataset folder: it has no {MANIFEST}"
            else:
                problem = "does not exist. Make a dataset with `generate`, `import` or `pull`"
            raise DatasetFactoryError(f"{path} {problem}.")
        return cls(root, Manifest.from_json((root / MANIFEST).read_bytes(), root / MANIFEST))

    @property
    def cache(self) -> Path:
        """The folder for caches and unfinished work. It may not exist yet."""
        return self.root / HIDDEN

    def path(self, file: FileRecord) -> Path:
        """Where a file of the manifest lies, if it is there and of the right size."""
        path = self.root / file.path
        if not path.is_file():
            raise DatasetFactoryError(f"{file.path} is missing from {self.root}.")
        if (size := path.stat().st_size) != file.size:
            change = "truncated or changed" if size < file.size else "changed"
            raise DatasetFactoryError(
                f"{file.path} is {change}: it has {size:,} bytes, not {file.size:,}."
            )
        return path

    def shard(self, file: FileRecord, columns: Iterable[str] | None = None) -> Iterator[pa.Table]:
        """A shard's rows, a row group at a time where images or features are asked for."""
        wanted = None if columns is None else list(columns)
        heavy = wanted is None or not {"image", "mask", "features"}.isdisjoint(wanted)
        try:
            with pq.ParquetFile(self.path(file), pre_buffer=False) as parquet:
                if heavy:
                    for group in range(parquet.num_row_groups):
                        yield parquet.read_row_group(group, wanted, use_threads=False)
                else:
                    for batch in parquet.iter_batches(LIGHT_ROWS, columns=wanted):
                        yield pa.table(batch)
        except (pa.ArrowException, OSError) as error:
            raise DatasetFactoryError(f"{file.path} can't be read: {error}") from error

    def batches(
        self,
        config: str = DEFAULT,
        columns: Iterable[str] | None = None,
        splits: Iterable[str] | None = None,
    ) -> Iterator[tuple[str, pa.Table]]:
        """Stream (split, rows) of a config, by default with all columns and all splits."""
        record = self.manifest.config(config)
        wanted = None if columns is None else list(columns)
        if lacking := [name for name in wanted or () if name not in record.columns]:
            raise DatasetFactoryError(f"Config {config!r} has no {lacking[0]!r} column.")
        for split in record.splits if splits is None else splits:
            for file in record.splits.get(split, ()):
                for table in self.shard(file, wanted):
                    yield split, table

    def labels(self, config: str = DEFAULT) -> Labels:
        """All labels of a config, in memory, in the order of `batches`."""
        record = self.manifest.config(config)
        columns = [name for name in ARRAY_COLUMNS if name in record.columns]
        splits, tables = zip(*self.batches(config, columns), strict=True)
        split = np.repeat(np.array(splits, object), [len(table) for table in tables])
        return Labels.from_table(pa.concat_tables(tables), record.attributes, split)

    def class_matrix(self, config: str = DEFAULT) -> np.ndarray:
        """The (classes, attributes) matrix of a config, with NaN for unknown."""
        return class_matrix.from_csv(self.path(self.manifest.config(config).class_matrix))
