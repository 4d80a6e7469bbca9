"""What the text of one cell means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from pydantic import TypeAdapter

from ...folder.row_names import has_image_suffix
from ...schemas.questions import NONE_OF_THESE as NONE_OF_THESE

#: Beside 1 and 0: a cell that says "unknown", a cell of -1 (which some datasets use for absent
#: and others for unknown), and a cell that says nothing.
UNKNOWN, WRITTEN_MINUS_ONE, EMPTY = -1, -2, -3
#: Best first. The last may also be the heading of values or of tags.
CLASS_HEADINGS = ("class", "classname", "species", "category", "label")
_BOOLEAN = TypeAdapter(bool)
#: The words beside those that pydantic takes for a boolean. Excel writes its booleans in the
#: user's language.
_LABELS = {
    **dict.fromkeys(("x", "present", "wahr", "vrai", "ja", "oui"), 1),
    **dict.fromkeys(("absent", "falsch", "faux", "nein", "non"), 0),
    **dict.fromkeys(("?", "na", "n/a", "#n/a", "<na>", "nan", "null", "unknown"), UNKNOWN),
    "-1": WRITTEN_MINUS_ONE,
    "": EMPTY,
}
_SPLITS = {
    **dict.fromkeys(("train", "training", "trainval", "val", "valid", "validation"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    "testseen": "test_seen",
    "testunseen": "test_unseen",
}
_IMAGE_HEADING = re.compile(r"(image|img|photo|picture|file|path)+(id|name)?")
_BOOKKEEPING = re.compile(r"(.*[_ ])?id|index|unnamed: [\d.]+|notes?|comments?")
_WORD_BREAK = re.compile(r"_|(?<=[^\W\d])-(?=\w)|(?<=\w)-(?=[^\W\d])")
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b.*|\d{4}-\d\d-\d\dT.*")


def tidy(name: object) -> str:
    """A name in lower case, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", str(name)).lower().split())


def bare(name: str) -> str:
    """A name without case or separators, so that `File Name` and `file_name` are one."""
    return re.sub(r"[ :]", "", spelling(name))


def spelling(name: str) -> str:
    """What `Light-blue`, `light_blue` and `light blue.` share. `a-` and `1-2` keep their dash."""
    text = unicodedata.normalize("NFKC", name).lower().rstrip(". ")
    return " ".join(_WORD_BREAK.sub(" ", text).split())


class Spellings(dict[str, str]):
    """Gives a name, whatever its `spelling`, in the form that is commonest among `cells`."""

    def __init__(self, cells: Iterable[str]) -> None:
        for text, _ in Counter(cells).most_common():
            self(tidy(text))

    def __call__(self, name: str) -> str:
        return self.setdefault(spelling(name), name)


def number(text: str) -> float | None:
    plain = unicodedata.normalize("NFKC", text)
    with suppress(ValueError):
        return None if "_" in text else float(plain.replace(",", ".").replace("−", "-"))
    return None


@lru_cache(4096)
def label_value(text: str) -> int | None:
    """1, 0, UNKNOWN, WRITTEN_MINUS_ONE or EMPTY, or None if the text is no label."""
    if (value := number(text)) is not None:
        text = f"{value + 0:.17g}"
    with suppress(ValueError):
        return int(_BOOLEAN.validate_python(text))
    return _LABELS.get(text.lower())


def is_blank(text: str) -> bool:
    """Whether a cell is empty or says that its value is unknown."""
    return _LABELS.get(text.lower()) in (EMPTY, UNKNOWN)


def is_number_or_date(text: str) -> bool:
    return number(text) is not None or bool(_DATE.fullmatch(text))


def is_file_name(cell: object) -> bool:
    return isinstance(cell, str) and has_image_suffix(cell)


def is_image_heading(name: str) -> bool:
    return bool(_IMAGE_HEADING.fullmatch(bare(name)))


def is_bookkeeping(heading: str) -> bool:
    """Whether a heading is that of ids, row numbers or remarks."""
    return bool(_BOOKKEEPING.fullmatch(heading))


def split_named(text: str) -> str:
    """`train`, `test`, `test_seen` or `test_unseen`, or "" if the text names no split."""
    return _SPLITS.get(bare(text), "")


def split_within(name: str) -> str:
    """The word for a split in a name such as `labels_train`, or "" unless it has just one."""
    words = re.findall(r"test[\W_]?(?:un)?seen|[a-z]+", name.lower())
    found = {word for word in words if split_named(word)}
    return found.pop() if len(found) == 1 else ""
