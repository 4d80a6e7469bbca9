"""Labels and splits that are told by the folders in which the images lie."""

from collections.abc import Sequence

import numpy as np

from ...schemas.errors import DatasetFactoryError
from ..images.index import ImageIndex
from .cells import split_named, tidy
from .statements import ParsedTable, Statements
from .table import Table


def folder_splits(ids: Sequence[str]) -> list[str]:
    """Each image's split if all lie below folders such as `train` and `test`, or else []."""
    words = [next(filter(split_named, name.split("/")[:-1]), "") for name in ids]
    return list(map(split_named, words)) if all(words) and len(set(words)) > 1 else []


def parse_folders(index: ImageIndex) -> ParsedTable:
    """Each image has the one attribute that its folder is named after."""
    paths = {row: name.split("/")[:-1] for row, name in enumerate(index.ids) if "/" in name}
    if folder_splits([index.ids[row] for row in paths]):
        paths = {row: [f for f in path if not split_named(f)] for row, path in paths.items()}
    if not (paths := {row: path for row, path in paths.items() if path}):
        raise DatasetFactoryError(
            f"`labels_from_folders=True` needs a folder for each attribute in {index.where}."
        )
    if len({tuple(path[:-1]) for path in paths.values()}) > 1:
        deep = max(paths.values(), key=len)
        raise DatasetFactoryError(
            f"{'/'.join(deep)} in {index.where} has several folders that may be the label. Use "
            "one folder for each attribute, such as `red wing`, or give a file with `labels`."
        )
    table = Table(index.where, {}, np.array(list(paths)) + 1, unit="image")
    labels = Statements.of((row, tidy(path[-1]), 1) for row, path in enumerate(paths.values()))
    return ParsedTable(
        table,
        np.array(list(paths)),
        layouts=["folder names"],
        statements=[labels],
        lists_positives=True,
        one_each=True,
    )
