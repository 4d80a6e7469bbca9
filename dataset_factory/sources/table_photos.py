"""Tables that bring their own photos: a DataFrame, a `datasets.Dataset` or Hub-style Parquet."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import compress, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from ..folder import Folder
from ..folder.layout import MANIFEST
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, counted, listing
from ..schemas.manifest import DEFAULT
from ..schemas.vocabulary import Vocabulary
from .images.files import image_file
from .images.index import ImageIndex
from .labels.cells import bare, is_file_name, is_heading, split_named, split_within, tidy
from .labels.frames import features_of, from_arrow, read_frame
from .labels.options import LabelOptions
from .labels.reading import Files, GivenLabels, as_list
from .labels.table import Table, check_size
from .new_dataset import read_new_labels
from .stored_rows import is_stored, vocabulary_of_answers, with_names

_BATCH_ROWS = 64


class _Photo(NamedTuple):
    """A photo's file. One that was embedded in the table may have had a `name` of its own."""

    file: Path
    embedded: bool = False
    name: str = ""


@dataclass
class PhotoTables:
    """Tables, and the files of their photos. Embedded photos are unpacked into `scratch`."""

    scratch: Path
    options: LabelOptions
    _parts: list[tuple[Table, list[_Photo]]] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=count)

    @classmethod
    @contextmanager
    def beside(cls, dataset: Path, options: LabelOptions) -> Iterator[Self]:
        """Unpack photos on the disk of the new `dataset`, since /tmp is often small."""
        home = next(folder for folder in dataset.parents if folder.is_dir())
        with TemporaryDirectory(prefix=f".{dataset.name}-photos-", dir=home) as scratch:
            yield cls(Path(scratch), options)

    def add(self, data: Any, split: str = "") -> None:
        """Add a DataFrame or a Dataset, or a dict of them by split, such as a `DatasetDict`."""
        if isinstance(data, Mapping):
            for name, part in data.items():
                self.add(part, str(name))
        elif hasattr(data, "with_format"):
            features = data.features.to_dict() if data.features else {}
            batches = data.with_format("arrow").iter(_BATCH_ROWS)
            self._add_arrow(f"the Dataset {split}".strip(), batches, features, split, first_row=0)
        else:
            table = read_frame(data)
            column = self._photo_column(table.path, table.typed)
            photos = [self._photo(value, Path()) for value in table.typed[column]]
            self._add_table(table, column, photos, split)

    def add_parquet(self, files: list[Path]) -> None:
        """Add files such as `train-00000-of-00002.parquet`, whose names tell their splits."""
        splits = [split_within(file.stem) or split_within(file.parent.name) for file in files]
        for file, split in zip(files, splits, strict=True):
            try:
                parquet = pq.ParquetFile(file)
                check_size(file, parquet.metadata.num_rows, len(parquet.schema_arrow))
                batches = (pa.table(batch) for batch in parquet.iter_batches(_BATCH_ROWS))
                features = features_of(parquet.schema_arrow)
                self._add_arrow(file, batches, features, split if len(set(splits)) > 1 else "")
            except (pa.ArrowException, OSError, ValueError) as error:
                raise DatasetFactoryError(f"{file} can't be read as Parquet: {error}") from error

    def read(
        self, vocabulary: Vocabulary | None, labels: Files = None, locations: Files = None
    ) -> tuple[ImageIndex, GivenLabels]:
        """The photos by their ids, and what the tables and any further files say of them."""
        if not (photos := [photo for _, some in self._parts for photo in some]):
            raise DatasetFactoryError("The data has no rows.")
        ids = iter(names := self._ids(photos))
        tables = [
            replace(table, columns=table.columns | {table.image_column: [next(ids) for _ in some]})
            for table, some in self._parts
        ]
        for table in tables if "id" not in map(bare, self.options.keep) else ():
            table.columns.pop("id", None)
        if all(map(is_stored, tables)):
            is_given, vocabulary = bool(vocabulary), vocabulary or vocabulary_of_answers(tables)
            tables = [with_names(table, vocabulary, is_given) for table in tables]
        files = {name: photo.file for name, photo in zip(names, photos, strict=True)}
        index = ImageIndex.of_files(Path("the table"), files)
        every = [*tables, *as_list(labels)]
        return index, read_new_labels(every, index, self.options, vocabulary, locations)

    def _add_arrow(
        self,
        where: Path | str,
        batches: Iterable[pa.Table],
        features: Mapping[str, Any],
        split: str,
        first_row: int = 1,
    ) -> None:
        """No photo stays in memory: each is written to a file as its batch goes by."""
        column, photos, rest = "", list[_Photo | None](), []
        home = where.parent if isinstance(where, Path) else Path()
        for batch in batches:
            values = {tidy(name): batch[name] for name in batch.column_names}
            column = column or self._photo_column(
                where, {k: v.to_pylist() for k, v in values.items()}
            )
            photos += [self._photo(value, home) for value in values[column].to_pylist()]
            light = (pa.nulls(len(batch)) if _holds_files(c.type) else c for c in batch.columns)
            rest.append(pa.table(list(light), batch.column_names))
        if rest:
            rows = pa.concat_tables(rest, promote_options="permissive")
            table = from_arrow(where, rows, features, first_row)
            for name in (tidy(f.name) for f in batch.schema if _holds_files(f.type)):
                table.columns[name] = [{}] * len(table)  # so that a mask is named as not used
            self._add_table(table, column, photos, split)

    def _add_table(
        self, table: Table, column: str, photos: list[_Photo | None], split: str
    ) -> None:
        columns = dict(table.columns)
        if split_named(split):
            columns.setdefault("split", [split] * len(table))
        elif split:
            raise DatasetFactoryError(f"{split!r} is no split. Use train, validation or test.")
        found = [bool(photo and photo.file.is_file()) for photo in photos]
        if lacking := [row for row, is_there in enumerate(found) if not is_there]:
            names = (photo.file if (photo := photos[row]) else "none" for row in lacking)
            rows = listing(
                f"{n} (row {table.lines[r]})" for n, r in zip(names, lacking, strict=True)
            )
            problem = f"In {table}, the photo is missing in {counted(len(lacking), 'row')}: {rows}."
            if not any(found):
                raise DatasetFactoryError(
                    f"{problem} Paths count from the current folder. To look for the photos in "
                    "another, call `import_folder(PHOTOS, DIR, labels=table)`."
                )
            if not self.options.skip_missing:
                raise DatasetFactoryError(
                    f"{problem} To read the others, give `skip_missing=True`."
                )
            note(problem)
        table = replace(table, columns=columns, image_column=column).take(table.rows[found])
        self._parts.append((table, list(filter(None, compress(photos, found)))))

    def _photo_column(self, where: object, columns: Mapping[str, list[Any]]) -> str:
        """The column that the user names, or the only one of images, or else of files' names."""
        chosen = bare(self.options.image_column or "")
        ignored = set(map(bare, self.options.ignore))
        images = [name for name, values in columns.items() if any(map(_is_image, values[:100]))]
        paths = [n for n, values in columns.items() if any(map(_is_path, values[:100]))]
        found = [name for name in columns if bare(name) == chosen] if chosen else images or paths
        found = [name for name in found if bare(name) not in ignored]
        if len(headed := [name for name in found if name == "image"] or found) != 1:
            headed = [name for name in found if is_heading(name, "image")]
        if len(headed) != 1:
            raise DatasetFactoryError(
                f"{where} needs one column of PIL images, paths or bytes, and has "
                f"{listing(found or columns, 20)}. Name it with `image_column`."
            )
        return headed[0]

    def _photo(self, value: Any, home: Path) -> _Photo | None:
        """`datasets` holds an image as {"bytes", "path"}, of which either may be None."""
        name = ""
        if isinstance(value, dict):
            name = Path(value.get("path") or "").name
            value = value.get("bytes") or value.get("path")
        if isinstance(value, str | Path):
            return (
                _Photo(Path(os.path.normpath(home.absolute() / Path(value).expanduser())))
                if value
                else None
            )
        if not _is_image(value):
            return None
        (file := self.scratch / str(next(self._numbers))).write_bytes(image_file(value))
        return _Photo(file, True, name)

    def _ids(self, photos: list[_Photo]) -> list[str]:
        """The first of these that tells the photos apart: `id`, their names, the rows' numbers.

        A file's name is its path from the folder that holds all of them. Rows that name the same
        file are about one photo. Where only the splits' rows share ids, the split is put first.
        """
        on_disk = [photo.file.parent for photo in photos if not photo.embedded]
        root = Path(os.path.commonpath(on_disk)) if on_disk else Path()
        names = [p.name if p.embedded else p.file.relative_to(root).as_posix() for p in photos]
        ids, splits = (
            [str(c) for table, _ in self._parts for c in table.columns.get(n, [""] * len(table))]
            for n in ("id", "split")
        )
        files = [photo.file for photo in photos]
        for plain in (ids, names):
            prefixed = [f"{split}/{name}" for split, name in zip(splits, plain, strict=True)]
            for found in (plain, prefixed) if all(plain) else ():
                if len(set(found)) == len(set(files)) == len(set(zip(found, files, strict=True))):
                    return found
            if plain is ids and any(ids):
                note(
                    "The column 'id' doesn't give each photo a name of its own, so it is not used."
                )
        number = {file: row for row, file in enumerate(dict.fromkeys(files))}
        return [str(number[file]).zfill(len(str(len(number) - 1))) for file in files]


def parquet_with_photos(
    source: Path, label_files: list[Path]
) -> tuple[list[Path], Vocabulary | None]:
    """The Parquet files at `source` that have photos embedded, or [] for a folder of photos.

    If they are those of one of our datasets, its vocabulary is given too.
    """
    files = [source] if source.is_file() else sorted(source.rglob("*.parquet"))
    files = [f for f in files if not any(p.startswith(".") for p in f.relative_to(source).parts)]
    others = {file.resolve() for file in label_files}
    files = [f for f in files if f.suffix == ".parquet" and f.resolve() not in others]
    files = list(filter(_embeds_photos, files))
    homes = (folder for folder in (source, *source.absolute().parents[:3]) if files)
    if home := next((folder for folder in homes if (folder / MANIFEST).is_file()), None):
        manifest, found = Folder.open(home).manifest, {file.resolve() for file in files}
        for name in sorted(manifest.configs, key=lambda name: name != DEFAULT):
            shards = [
                home / s.path for some in manifest.configs[name].splits.values() for s in some
            ]
            if own := [shard for shard in shards if shard.resolve() in found]:
                return own, manifest.vocabulary_of(name)
    folders = {f.parent.parent if split_named(f.parent.name) else f.parent for f in files}
    if len(folders) > 1:
        raise DatasetFactoryError(
            f"{source} has Parquet files in several folders, which may be different configs: "
            f"{listing(sorted(folders))}. Give one of them."
        )
    return files, None


def _embeds_photos(file: Path) -> bool:
    """A damaged file counts, so that it is named when it is read."""
    try:
        return any(_holds_files(kind) for kind in pq.read_schema(file).types)
    except (pa.ArrowException, OSError):
        return True


def _holds_files(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return "bytes" in kind.names
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _is_image(value: Any) -> bool:
    return isinstance(value, Image.Image | bytes) or (isinstance(value, dict) and "bytes" in value)


def _is_path(value: Any) -> bool:
    return isinstance(value, Path) or is_file_name(value)
