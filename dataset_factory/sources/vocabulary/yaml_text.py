"""YAML read as plain text, so that `no`, `010` and `null` stay names, and mistakes get a line."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

import yaml

from ...schemas.errors import DatasetFactoryError, listing
from ..labels.cells import tidy
from ..text_files import read_text


class Text(str):
    """A key or a value, with the file and line where it stands."""

    place: str
    quoted: bool

    @classmethod
    def of(cls, node: yaml.ScalarNode) -> Self:
        try:  # JSON spells an emoji as two surrogates
            text = cls(node.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeError:
            problem = f"{node.value!r} holds half of a character, as if it was cut short."
            raise DatasetFactoryError(f"{_place(node.start_mark)}: {problem}") from None
        text.place, text.quoted = _place(node.start_mark), bool(node.style)
        return text

    @property
    def name(self) -> str:
        """The text with single spaces."""
        return " ".join(unicodedata.normalize("NFC", self).split())

    def error(self, problem: str) -> DatasetFactoryError:
        return DatasetFactoryError(f"{self.place}: {problem}")

    def among(self, valid: Collection[str], what: str, advice: str = "") -> str:
        """The one of `valid` that this is, whatever its case."""
        by_spelling = {tidy(name): name for name in valid}
        if found := self.name if self.name in valid else by_spelling.get(tidy(self)):
            return found
        near = get_close_matches(tidy(self), by_spelling, 1)
        advice = f"Did you mean {by_spelling[near[0]]!r}?" if near else advice
        problem = f"{self!r} is not a known {what}. {advice}".strip()
        raise self.error(f"{problem} Choose from {listing(valid, 20)}.")

    def key(self, valid: Collection[str], what: str, advice: str = "") -> str:
        """As `among`, with `only for` and `only-for` standing for `only_for`."""
        plain = tidy(self).replace("-", "_").replace(" ", "_")
        return plain if plain in valid else self.among(valid, what, advice)


class _Loader(yaml.BaseLoader):
    def construct_scalar(self, node: Any) -> Text:
        return Text.of(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        pairs = self.construct_pairs(node, deep)
        if not all(isinstance(key, Text) for key, _ in pairs):
            raise DatasetFactoryError(f"{_place(node.start_mark)}: a key must be a single name.")
        refuse_repeats(key for key, _ in pairs)
        return dict(pairs)


def _place(mark: Any) -> str:
    return f"{mark.name}, line {mark.line + 1}"


class _Dumper(yaml.SafeDumper):
    """Other YAML readers turn `yes` and `no` into booleans. This turns them back."""


_Dumper.add_representer(bool, lambda dumper, value: dumper.represent_str("yes" if value else "no"))


def read_yaml(path: Path, data: Mapping[str, Any] | None = None) -> Any:
    """A YAML or JSON file as dicts, lists and `Text`. `data` is read in the file's place."""
    try:
        text = read_text(path) if data is None else yaml.dump(data, None, _Dumper, sort_keys=False)
        loader = _Loader(text.replace("\t", "  "))
        loader.name = str(path)
        return loader.get_single_data()
    except RecursionError:
        raise DatasetFactoryError(f"{path} is nested too deeply to be a vocabulary.") from None
    except yaml.MarkedYAMLError as error:
        begun = error.context_mark and error.context_mark.line + 1
        context = f" ({error.context}, from line {begun})" if begun else ""
        raise DatasetFactoryError(
            f"{_place(error.problem_mark)}: this is not valid YAML or JSON: {error.problem}"
            f"{context}. Check the indentation, and put text that has ': ', '#' or a bracket, or "
            "that starts with a sign, in quotes."
        ) from error
    except yaml.YAMLError as error:
        raise DatasetFactoryError(f"{path} is not valid YAML or JSON: {error}") from error


def refuse_repeats(names: Iterable[Text]) -> None:
    met = set()
    for name in names:
        if tidy(name) in met:
            raise name.error(f"{name!r} is given twice.")
        met.add(tidy(name))


def is_empty(value: Any) -> bool:
    """Whether nothing follows a key. JSON has to write `null` there."""
    return not value or (isinstance(value, Text) and not value.quoted and value in ("null", "~"))


def entries(key: Text, value: Any) -> list[tuple[Text, Any]]:
    """The names under a key, each with what follows it. They may be a mapping or a list."""

    def each() -> Iterator[tuple[Text, Any]]:
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield from item.items()
            elif isinstance(item, Text) and isinstance(value, list):
                yield item, None
            else:
                raise key.error(f"{key!r} needs a list of names, such as [black, blue, red].")

    found = list(each())
    refuse_repeats(name for name, _ in found)
    return found


def text_of(key: Text, value: Any) -> str | None:
    """The words that follow a key, if any do."""
    if is_empty(value):
        return None
    if not isinstance(value, Text):
        raise key.error(f"only words may follow {key!r}. Check the indentation, or use quotes.")
    return value.name or None
