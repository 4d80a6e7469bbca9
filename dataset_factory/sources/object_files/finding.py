"""Finding the files of boxes, and telling their formats apart."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ...schemas.errors import DatasetFactoryError, first_line, listing
from ...schemas.object_fields import BoxFormat
from ..box_columns import box_columns
from ..images.index import ImageIndex
from ..labels.cvat import read_xml
from ..labels.label_studio import is_label_studio
from ..labels.options import LabelOptions
from ..labels.table import Table, check_size
from ..labels.tables import read_tables
from ..text_files import read_text
from .box_file import BoxFile
from .coco import is_coco, is_results, read_coco, with_results
from .cvat import read_cvat
from .label_studio import read_regions
from .table import read_rows
from .vaw import is_vaw, read_vaw
from .voc import read_voc
from .yolo import NAME_LISTS, is_box_text, read_yolo

FORMATS = "COCO, YOLO, Pascal VOC, VAW, CVAT XML, Label Studio, or a table with a row for each box"
_SUFFIXES = (".json", ".xml", ".txt", ".yaml", ".yml", ".names", ".labels", ".csv", ".tsv")
_NO_BOXES = ("__MACOSX", "ImageSets")


def files_below(folder: Path) -> list[Path]:
    """The files in a folder that may hold boxes or the names of classes."""
    found = []
    for home, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name not in _NO_BOXES]
        found += [Path(home, n) for n in names if n[0] != "." and n.lower().endswith(_SUFFIXES)]
    return sorted(found)


class Sorter:
    """Sorts label files by their format, and reads the boxes in them.

    Call `add` or `search` with the files, and then `box_files`. Tables without boxes are collected
    in `tables`, since they may answer questions about objects by their ids. If `reads_rows` is
    false, a table with a box on each row goes there too.
    """

    def __init__(
        self,
        index: ImageIndex,
        options: LabelOptions,
        box_format: BoxFormat | None,
        reads_rows: bool = True,
    ) -> None:
        self._index, self._options, self._box_format = index, options, box_format
        self._reads_rows = reads_rows
        self._files: list[BoxFile] = []
        self._coco: dict[Path, Any] = {}
        self._results: dict[Path, Any] = {}
        self._voc: list[tuple[Path, Element]] = []
        self._texts: list[Path] = []
        self._names: list[Path] = []
        self.tables: list[Table] = []

    def add(self, label: Any) -> None:
        """Take a file, a folder of files or a DataFrame that the user named.

        A file in a format that we don't read is an error.
        """
        if isinstance(label, Path) and label.is_dir():
            self.search(files_below(label))
        elif isinstance(label, Path) and not label.exists():
            raise DatasetFactoryError(f"{label} does not exist.")
        elif not self._take(label, named=True):
            raise DatasetFactoryError(f"{label} is not in a format that is read: {FORMATS}.")

    def search(self, paths: Iterable[Path]) -> None:
        """Take files that were found in a folder, and skip those that hold no boxes."""
        for path in paths:
            self._take(path, named=False)

    def box_files(self) -> list[BoxFile]:
        return [*self._coco_files(), *self._yolo(), *self._voc_files(), *self._files]

    def _take(self, file: Any, named: bool) -> bool:
        suffix = file.suffix.lower() if isinstance(file, Path) else ""
        if suffix in (".yaml", ".yml") and not named and "names:" not in read_text(file):
            return False
        if suffix in (".yaml", ".yml", ".names") or (suffix and file.name in NAME_LISTS):
            self._names.append(file)
        elif suffix == ".txt":
            self._texts += [file] * is_box_text(file)
        elif suffix == ".xml":
            return self._take_xml(file)
        elif suffix == ".json" and self._take_json(file):
            return True
        elif named:
            self.tables += [
                t for t in read_tables(file, self._options.encoding) if not self._take_table(t)
            ]
        else:
            tables = []
            with suppress(DatasetFactoryError):  # Nobody said that this file is a table.
                tables = read_tables(file, self._options.encoding)
            return sum(map(self._take_table, tables)) > 0
        return True

    def _take_xml(self, path: Path) -> bool:
        root = read_xml(path, self._options.encoding)
        if root.tag == "annotation":
            self._voc.append((path, root))
        elif root.tag == "annotations":
            self._files.append(read_cvat(path, root))
        return root.tag in ("annotation", "annotations")

    def _take_json(self, path: Path) -> bool:
        text = read_text(path, self._options.encoding)
        check_size(path, text.count("{"), 1)
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            if str(error).startswith("Extra data"):  # JSON Lines, which is read as a table
                return False
            raise DatasetFactoryError(f"{path} is not valid JSON: {first_line(error)}.") from error
        if is_coco(content):
            self._coco[path] = content
        elif is_vaw(content):
            self._files.append(read_vaw(path, content))
        elif is_results(content):
            self._results[path] = content
        else:
            return False
        return True

    def _take_table(self, table: Table) -> bool:
        if is_label_studio(table):
            self._files.append(read_regions(table, self._index, self._options))
        elif self._reads_rows and box_columns(table.columns):
            self._files.append(read_rows(table, self._index, self._options, self._box_format))
        else:
            return False
        return True

    def _coco_files(self) -> Iterator[BoxFile]:
        contents = self._coco
        if self._results:
            if len(contents) > 1:
                raise DatasetFactoryError(
                    f"A detector's results need one COCO file, not {listing(contents)}."
                )
            listed = next(iter(contents.items()), None)
            contents = {p: with_results(p, own, listed) for p, own in self._results.items()}
        home = _home(list(contents))
        for path in list(contents):  # A large file's JSON is freed once it is read.
            name = path.absolute().relative_to(home).as_posix()
            yield read_coco(path, contents.pop(path), name, self._options.unlisted)

    def _voc_files(self) -> Iterator[BoxFile]:
        if self._voc:
            yield read_voc(_home([path for path, _ in self._voc]), self._voc, self._index)

    def _yolo(self) -> Iterator[BoxFile]:
        texts, names = self._texts, self._names
        if names and not texts:
            texts = list(filter(is_box_text, files_below(names[0].parent)))
        if not names and not any(self._index.find(text.stem) for text in texts):
            return
        if texts:
            near = (
                home / name
                for home in (_home(texts), _home(texts).parent)
                for name in ("data.yaml", *NAME_LISTS)
            )
            names = names or list(filter(Path.is_file, near))[:1]
            yield read_yolo(_home(texts), texts, names, self._index, self._options.skip_missing)


def _home(paths: Sequence[Path]) -> Path:
    """The deepest folder that holds them all."""
    return Path(os.path.commonpath([path.absolute().parent for path in paths] or [Path()]))
