"""The options of the commands that read label files."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

_Meaning = Literal["absent", "unknown"]

LabelFiles = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="CSV, xlsx, Parquet, JSON or CVAT XML. May be repeated."),
]
LocationFiles = Annotated[
    list[Path] | None, Option(metavar="FILE", help="A table of image, attribute or part, x, y.")
]
LabelsFromFolders = Annotated[
    bool, Option("--labels-from-folders", help="Each photo's folder names its one attribute.")
]
AllImages = Annotated[bool, Option("--all-images", help="Keep the photos that have no row.")]
SkipMissing = Annotated[
    bool, Option("--skip-missing", help="Pass over rows whose photo isn't there.")
]
ImageColumn = Annotated[
    str | None, Option(metavar="NAME", help="The column that names the photos.")
]
ClassColumn = Annotated[str | None, Option(metavar="NAME", help="The column of classes.")]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column to leave out. May be repeated.")
]
Categorical = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column of categories. May be repeated.")
]
TagSeparator = Annotated[
    str | None, Option(metavar="TEXT", help="What stands between the tags in a cell.")
]
Unlisted = Annotated[_Meaning | None, Option(help="What an empty or unlisted label means.")]
MinusOne = Annotated[_Meaning | None, Option(help="What a label of -1 means.")]
Coordinates = Annotated[
    Literal["fractions", "pixels", "percent"] | None, Option(help="The unit of x and y.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The files' text encoding, such as cp1250.")
]
