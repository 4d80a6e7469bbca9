"""Reading a dataset folder."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..schemas.columns import ANSWERS, IMAGE_COLUMNS, arrow_schema
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.files import write_atomically
from ..schemas.labels import ARRAY_COLUMNS, Labels
from ..schemas.manifest import DEFAULT, FileRecord, Manifest
from . import class_matrix
from .answer_column import AnswerColumn
from .answer_table import answer_table
from .layout import EDITED_ROWS, HIDDEN, MANIFEST, absolute, before_git
from .links import LINK_SCHEMA, LINKS, Links

if TYPE_CHECKING:
    from datasets import DatasetDict
    from pandas import DataFrame

    from .notebook import PhotoGrid

#: Rows in a batch that holds no images. Larger batches spread the cost of each call.
LIGHT_ROWS = 2000


class ChangedMeanwhile(DatasetFactoryError):
    """A later commit has taken away what was still to be read."""

    def __str__(self) -> str:
        return f"Another command changed {self.args[0]} while this one read it. Run this again."


@dataclass(frozen=True, repr=False)
class Folder:
    """A dataset as it stood when it was opened. Reading never changes it.

    Every function takes a `Folder` in place of a dataset's path, and works on what is on disk now.
    A `Folder` that was passed to a function then shows each change that this process makes.

    Args:
        root: The dataset's folder.
        manifest: Everything about it except its rows.

    Example:
        >>> folder = dataset_factory.Folder.open("alpha-clevr")
        >>> folder.labels("walr-0.3").attributes.shape
        (4800, 24)
    """

    root: Path
    manifest: Manifest

    def __fspath__(self) -> str:
        _handed_over[id(self)] = self
        return str(self.root)

    def __str__(self) -> str:
        return str(self.root)

    def __repr__(self) -> str:
        return f"<Folder {self.root}: {self.manifest.contents}; {listing(self.manifest.configs)}>"

    @classmethod
    def open(cls, path: "FolderLike") -> Self:
        """Read the manifest of a folder in any released format.

        Args:
            path: The dataset's folder.

        Example:
            >>> Folder.open("alpha-clevr").manifest.vocabulary.names[:2]
            ('gray cube', 'gray cylinder')
        """
        root = absolute(path)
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

    @property
    def links(self) -> Links:
        """Where the photos are, in a dataset that was made with `link`."""
        file, folders = self.manifest.assets[LINKS], self.manifest.photo_folders
        try:
            return _links(self.root, folders, self.path(file))
        except (pa.ArrowException, OSError, ValueError) as error:
            raise DatasetFactoryError(f"{file.path} can't be read: {error}") from error

    def path(self, file: FileRecord) -> Path:
        """Where a file of the manifest can be read, if it is there and of the right size.

        A text file whose line ends git has changed is read from a temporary, restored copy.

        Args:
            file: One of `manifest.files`.

        Example:
            >>> pandas.read_csv(folder.path(folder.manifest.config("default").class_matrix))
        """
        path = self.root / file.path
        if not path.is_file():
            raise self._gone(file) or DatasetFactoryError(
                f"{file.path} is missing from {self.root}."
            )
        if (size := path.stat().st_size) == file.size:
            return path
        if (content := before_git(path, file.sha256)) is not None:
            write_atomically(restored := Path(_restored_files().name, path.name), content)
            return restored
        change = "truncated or changed" if size < file.size else "changed"
        raise DatasetFactoryError(
            f"{file.path} is {change}: it has {size:,} bytes, not {file.size:,}."
        )

    def shard(
        self,
        file: FileRecord,
        columns: Iterable[str] | None = None,
        ids: Collection[str] | None = None,
    ) -> Iterator[pa.Table]:
        """Stream one shard's rows, a row group at a time where images or features are asked for.

        Args:
            file: One of a config's `shards`.
            columns: The columns to read, by default all that it stores. Linked photos are read
                only if `image` is named.
            ids: The rows to read, by default all. Row groups without any of them stay unread.

        Example:
            >>> next(folder.shard(folder.manifest.config("default").shards[0], ["id"]))
        """
        wanted = None if columns is None else list(columns)
        if wanted and "image" in wanted and self.manifest.photo_folders:
            needed = ("photo", "bbox") if self.manifest.of_objects else ("id",)
            stored = dict.fromkeys(name for name in (*needed, *wanted) if name != "image")
            for table in self.shard(file, stored, ids):
                yield from (some.select(wanted) for some in self._with_linked_images(table))
            return
        heavy = wanted is None or not {*IMAGE_COLUMNS, "features"}.isdisjoint(wanted)
        try:
            with (
                pa.OSFile(str(self.path(file))) as source,
                pq.ParquetFile(source, pre_buffer=False) as parquet,
            ):
                if wanted is None:
                    wanted = [name for name in parquet.schema_arrow.names if name != ANSWERS]
                if ids is not None:
                    yield from _some_rows(parquet, wanted, ids)
                elif heavy:
                    for group in range(parquet.num_row_groups):
                        yield parquet.read_row_group(group, wanted, use_threads=False)
                else:
                    for batch in parquet.iter_batches(LIGHT_ROWS, columns=wanted):
                        yield pa.table(batch)
        except (pa.ArrowException, OSError) as error:
            unreadable = DatasetFactoryError(f"{file.path} can't be read: {error}")
            raise self._gone(file) or unreadable from error

    def batches(
        self,
        config: str = DEFAULT,
        columns: Iterable[str] | None = None,
        splits: Iterable[str] | None = None,
    ) -> Iterator[tuple[str, pa.Table]]:
        """Stream a config as pairs of a split's name and an Arrow table of some of its rows.

        Args:
            config: The config to read.
            columns: The columns to read, by default all.
            splits: The splits to read, by default all.

        Example:
            >>> for split, rows in folder.batches("default", ["id", "image"], ["train"]):
            ...     print(split, len(rows))
        """
        record = self.manifest.config(config)
        wanted = list(record.columns if columns is None else columns)
        if lacking := [name for name in wanted if name not in record.columns]:
            raise DatasetFactoryError(f"Config {config!r} has no {lacking[0]!r} column.")
        for split in record.splits if splits is None else splits:
            for file in record.splits.get(split, ()):
                for table in self.shard(file, wanted):
                    yield split, table

    def labels(self, config: str = DEFAULT, *, places: bool = True) -> Labels:
        """All labels of a config as NumPy arrays, in the order of `batches`.

        Args:
            config: The config to read.
            places: Also read the locations, peaks and keypoints, which take most of the memory.

        Example:
            >>> labels = folder.labels("factored")
            >>> labels.scores[labels.split == "test_unseen"]
        """
        record = self.manifest.config(config)
        unwanted = () if places else ("locations", "peaks", "keypoints")
        columns = [name for name in ARRAY_COLUMNS if name in {*record.columns} - {*unwanted}]
        splits, tables = zip(*self.batches(config, columns), strict=True)
        split = np.repeat(np.array(splits, object), [len(table) for table in tables])
        return Labels.from_table(pa.concat_tables(tables), record.attributes, split)

    def to_datasets(self, config: str = DEFAULT) -> "DatasetDict":
        """A config as `datasets.load_dataset` gives it, but in memory, and from any path.

        Args:
            config: The config to read.

        Example:
            >>> Folder.open("birds [v2]").to_datasets("factored")["train"][0]["image"]
        """
        from datasets import Dataset, DatasetDict

        record = self.manifest.config(config)
        schema = arrow_schema(record.columns, self.manifest.class_names, self.manifest.kept)
        tables = {
            split: pa.concat_tables(t.cast(schema) for _, t in self.batches(config, None, [split]))
            for split in record.splits
        }
        if answers := AnswerColumn.of(self.manifest, config):
            tables = {split: answers.added_to(table) for split, table in tables.items()}
        return DatasetDict({split: Dataset(table) for split, table in tables.items()})

    def show(self, config: str = DEFAULT, count: int = 12) -> "PhotoGrid":
        """In a notebook, a grid of photos with their answers. A `Folder` itself shows `default`.

        Args:
            config: The config whose answers to show.
            count: How many photos, evenly spaced among all.

        Example:
            >>> folder.show("factored", 24)
        """
        from .notebook import PhotoGrid

        return PhotoGrid(self.manifest, config, count, self.shard)

    def _repr_html_(self) -> str | None:
        first = next(iter(self.manifest.configs), None)
        return first and self.show(first)._repr_html_()

    def to_pandas(self, config: str = DEFAULT) -> "DataFrame":
        """A config's answers, with a row for each photo and a column for each question.

        The index is `id`. A cell holds an option, "yes", "no" or "not applicable", and is missing
        where the answer is unknown. A model's answers have `QUESTION_confidence` and
        `QUESTION_origin` beside them. `relabel` takes the frame back, and by its column
        `as_exported` finds the cells that you have changed.

        Args:
            config: The config to read.

        Example:
            >>> frame = folder.to_pandas("filled")
            >>> frame.loc["17.jpg", "colour"] = "blue"
            >>> relabel(folder, frame)
        """
        return answer_table(self, config).to_pandas(integer_object_nulls=True).set_index("id")

    def class_matrix(self, config: str = DEFAULT) -> np.ndarray:
        """The (classes, attributes) matrix of a config, with NaN for unknown.

        Args:
            config: The config to read.

        Example:
            >>> folder.class_matrix("factored").shape
            (160, 24)
        """
        return class_matrix.from_csv(self.path(self.manifest.config(config).class_matrix))

    def reviewed(self) -> dict[str, list[int]]:
        """By id, the columns of `default` whose labels were set or accepted in a review.

        Example:
            >>> folder.reviewed()
            {'shoes/17.jpg': [0, 4]}
        """
        return {row: columns for row, columns in self.edited_rows().items() if columns}

    def edited_rows(self) -> dict[str, list[int]]:
        """`reviewed`, and with an empty list each other row whose labels an edit has changed.

        Example:
            >>> "shoes/17.jpg" in folder.edited_rows()
            True
        """
        default = self.manifest.configs.get(DEFAULT)
        if default is None or (file := default.extras.get(EDITED_ROWS)) is None:
            return {}
        try:
            return json.loads(self.path(file).read_bytes())
        except ValueError as error:
            raise DatasetFactoryError(f"{file.path} can't be read: {error}") from error

    def _with_linked_images(self, table: pa.Table) -> Iterator[pa.Table]:
        if not self.manifest.of_objects:
            return self.links.with_photos(table)
        from .crops import with_crops  # Pillow is slow to import

        return with_crops(table, self.links.photo)

    def _gone(self, file: FileRecord) -> ChangedMeanwhile | None:
        """The error for a file that is absent because the present manifest has dropped it."""
        if (self.root / file.path).exists() or not (self.root / MANIFEST).is_file():
            return None
        dropped = file.path not in Folder.open(self.root).manifest.files
        return ChangedMeanwhile(self.root) if dropped else None


def _some_rows(
    parquet: pq.ParquetFile, columns: list[str] | None, ids: Collection[str]
) -> Iterator[pa.Table]:
    hit = pc.is_in(parquet.read(["id"])["id"], pa.array(list(ids), pa.string())).to_numpy()
    start = 0
    for group in range(parquet.num_row_groups):
        own = hit[start : (start := start + parquet.metadata.row_group(group).num_rows)]
        if own.any():
            yield parquet.read_row_group(group, columns, use_threads=False).filter(own)


#: What a function takes for a dataset.
FolderLike = str | Path | Folder

#: The `Folder`s that users have passed to a function. Ours are never passed as paths.
_handed_over: WeakValueDictionary[int, Folder] = WeakValueDictionary()


def show_commit(root: Path) -> None:
    """After `relabel(folder, ...)`, `folder.labels()` should give the new labels."""
    for folder in list(_handed_over.values()):
        if folder.root.resolve() == root.resolve():
            object.__setattr__(folder, "manifest", Folder.open(root).manifest)


@lru_cache(2)
def _links(root: Path, folders: tuple[str, ...], file: Path) -> Links:
    """The file's name has its hash, so what is cached here is never outdated."""
    return Links(root, folders, pq.read_table(pa.BufferReader(file.read_bytes())).cast(LINK_SCHEMA))


@cache
def _restored_files() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="dataset-factory-")
