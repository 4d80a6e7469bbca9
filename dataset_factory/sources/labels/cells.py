"""What the text of one cell or heading means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from pydantic import TypeAdapter

from ...folder.row_names import has_image_suffix
from ...schemas.questions import NONE_OF_THESE

#: Values beside 1 and 0: "unknown"; left open, which never means absent; an empty cell; a cell of
#: -1, which some datasets use for absent and others for unknown; and "not applicable".
UNKNOWN, UNANSWERED, EMPTY, WRITTEN_MINUS_ONE, RULED_OUT = -1, -2, -3, -4, -5
#: Stands in the cell of a formula that was saved without its result.
UNCALCULATED = "#UNCALCULATED!"
SEPARATORS = re.compile(r"[,;|\n]")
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
_PERSON = "annotator|label+er|reviewer|rater|worker|user"
#: Kinds of headings, as `bare` spells them. `work` is about the labelling and not the photo.
_HEADINGS = {
    "image": "(image|img|photo|picture|file|path)+(id|name)?",
    "tags": r"(positive|negative)s?(tags|labels|attributes)?|(tag|label|attribute)(s|\d*)",
    "names": "(label|attribute|tag|concept|property|question|feature)(name|id)?",
    "values": "value|confidence|score|probability|answer|(is)?present",
    "labeller": f"({_PERSON})(id|name|email)?|(label+ed|annotated|reviewed|checked|created)by",
    "work": "remarks?|author|photographer|owner|email|source|licen[cs]e|caption|description|title",
}
_BOOKKEEPING = re.compile(r"(.*[_ ])?id|index|unnamed: [\d.]+|notes?|comments?")
_ERROR = re.compile(r"#[A-Z][A-Z/0 ]+[!?]|#NV|#{3,}|Err:\d{3}")
_WORD_BREAK = re.compile(r"_|(?<=[^\W\d])-(?=\w)|(?<=\w)-(?=[^\W\d])")
_DATE = re.compile(r"\d{1,4}[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]\d{1,4}(\b|T).*|\w+ \d\d?, \d{4}.*")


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


def is_error(text: str) -> bool:
    """Whether a cell holds a spreadsheet's error, such as #VALUE!."""
    return bool(_ERROR.fullmatch(text))


def is_heading(name: str, *kinds: str) -> bool:
    return any(re.fullmatch(_HEADINGS[kind], bare(name)) for kind in kinds)


def is_bookkeeping(heading: str) -> bool:
    """Whether a heading is that of ids, row numbers or notes."""
    return bool(_BOOKKEEPING.fullmatch(heading))


def without_side(name: str) -> str:
    """The `bare` part that a keypoint marks: `left wing` and `right wing` both mark `wing`."""
    return bare(name).removeprefix("left").removeprefix("right")


def split_tags(cell: Sequence[str], is_name: Callable, separator: str | None) -> list[str]:
    """The names in a text or a list. A text that `is_name` accepts is never split."""
    if isinstance(cell, str) and not is_name(cell) and tidy(cell) != NONE_OF_THESE:
        text = re.sub(r"^[\[{](.*)[\]}]$", r"\1", cell)
        known = all(is_name(piece.strip(" ?")) for piece in text.split(";"))
        cell = text.split(separator or ";") if separator or known else SEPARATORS.split(text)
    names = map(tidy, [cell] if isinstance(cell, str) else cell)
    return [name for name in names if is_name(name) or not is_blank(name)]


def are_whole_names(words: Iterable[str]) -> bool:
    """Whether words can't be pieces of names: they are numbers, or joined as in `red_wing`."""
    return all(word.isdecimal() or re.search("_|::|.-.", word) for word in words)


def split_named(text: str) -> str:
    """`train`, `test`, `test_seen` or `test_unseen`, or "" if the text names no split."""
    return _SPLITS.get(bare(text), "")


def split_within(name: str) -> str:
    """The word for a split in a name such as `labels_train`, or "" unless it has just one."""
    words = re.findall(r"test[\W_]?(?:un)?seen|[a-z]+", name.lower())
    found = {word for word in words if split_named(word)}
    return found.pop() if len(found) == 1 else ""


def folder_splits(ids: Sequence[str]) -> list[str]:
    """Each photo's split if all lie below folders such as `train` and `test`, or else []."""
    words = [next(filter(split_named, name.split("/")[:-1]), "") for name in ids]
    return list(map(split_named, words)) if all(words) and len(set(words)) > 1 else []
