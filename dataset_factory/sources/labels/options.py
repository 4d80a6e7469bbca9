"""The options that settle how label files are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from ...schemas.errors import check_choice

Meaning = Literal["absent", "unknown"]
Coordinates = Literal["fractions", "pixels", "percent"]


@dataclass(frozen=True)
class LabelOptions:
    """What a label file can't say about itself. The reader stops if one is needed and not given.

    Args:
        image_column: The column that names the images.
        class_column: The column that holds the classes.
        attribute_column: In a table with a row for each label, the column of attribute names.
        value_column: In such a table, the column that says whether each label holds.
        ignore: Columns, attributes or fields to leave out.
        keep: Columns of your own to carry along unread, such as a product's number.
        categorical: Columns whose values are categories, though they look like numbers or text.
        tag_separator: What stands between the tags in a cell.
        unlisted: What an empty or unlisted label of a labelled image means.
        minus_one: What a label of -1 means.
        coordinates: The unit of x and y.
        encoding: The text encoding, as Python names it.
        labels_from_folders: Take the name of each image's folder as its one attribute.
        all_images: Keep the images that no file names.
        skip_missing: Pass over rows whose image isn't there.

    Example:
        >>> LabelOptions(ignore=["photographer"], unlisted="absent")
    """

    image_column: str | None = None
    class_column: str | None = None
    attribute_column: str | None = None
    value_column: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    tag_separator: str | None = None
    unlisted: Meaning | None = None
    minus_one: Meaning | None = None
    coordinates: Coordinates | None = None
    encoding: str | None = None
    labels_from_folders: bool = False
    all_images: bool = False
    skip_missing: bool = False

    def __post_init__(self) -> None:
        choices = {"unlisted": Meaning, "minus_one": Meaning, "coordinates": Coordinates}
        for name, kind in choices.items():
            if (value := getattr(self, name)) is not None:
                check_choice(value, get_args(kind), f"`{name}` value")
        for name in ("ignore", "keep", "categorical"):
            value = getattr(self, name) or ()
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
