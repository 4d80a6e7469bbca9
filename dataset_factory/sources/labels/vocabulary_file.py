"""A vocabulary file: YAML, JSON or a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.record import explain
from ...schemas.vocabulary import Attribute, Vocabulary
from ..text_files import read_text
from .cells import tidy
from .names import NameIndex, check_count, cross
from .table import json_object, whole_text
from .tables import WORKBOOKS, read_table

_LISTS = ("adjectives", "parts", "exclude", "seen")
_KEYS = (*_LISTS, "attributes", "one_of", "keypoints", "part_keypoints")
#: The first line of a vocabulary file that this program wrote.
WRITTEN_BY_US = "# The vocabulary of the label file of this name, written by dataset-factory.\n"


class _Loader(yaml.BaseLoader):
    """Reads every value as text, so that `no` and `1` stay names, and refuses a repeated key."""

    def construct_scalar(self, node: Any) -> str:
        text = str(super().construct_scalar(node))  # JSON spells an emoji as two surrogates
        return whole_text(text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        return json_object(self.construct_pairs(node, deep))


def read_vocabulary(path: str | Path) -> Vocabulary:
    """Read a vocabulary file.

    Args:
        path: YAML or JSON with `adjectives` and `parts`, or `attributes`, and perhaps `exclude`,
            `seen` and `one_of`. Or a table with the columns `adjective`, `part` and `attribute`.

    Example:
        >>> read_vocabulary("vocabulary.yaml").names
        ('red wing', 'red tail', 'blue wing', 'blue tail')
    """
    path = Path(path).expanduser()
    try:
        if path.suffix.lower() in (".csv", ".tsv", *WORKBOOKS):
            return _checked(_table_attributes(path), path)
        return _from_keys(_read_keys(path), path)
    except ValidationError as error:
        raise DatasetFactoryError(f"{path} is not a valid vocabulary: {explain(error)}") from error


def vocabulary_beside(label_file: Path) -> Path:
    """Where `export csv` puts the vocabulary of a label file, and where the import looks."""
    return label_file.with_name(f"{label_file.stem}.vocabulary.yaml")


def vocabulary_yaml(vocabulary: Vocabulary) -> bytes:
    """A file that `read_vocabulary` reads as this very vocabulary."""
    data = vocabulary.model_dump(mode="json", exclude_defaults=True)
    text = yaml.safe_dump(data, allow_unicode=True, sort_keys=False, default_flow_style=None)
    return (WRITTEN_BY_US + text).encode()


def _read_keys(path: Path) -> dict[str, Any]:
    try:
        data = yaml.load(read_text(path).replace("\t", "  "), _Loader)
        pairs = data.items() if isinstance(data, dict) else ()
        given = json_object([(tidy(key).replace("-", "_"), value) for key, value in pairs])
    except RecursionError:
        raise DatasetFactoryError(f"{path} is nested too deeply to be a vocabulary.") from None
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise DatasetFactoryError(f"{path} is not valid YAML or JSON: {error}") from error
    is_grid = bool(given.get("adjectives")), bool(given.get("parts"))
    if set(given) - set(_KEYS) or not (all(is_grid) if any(is_grid) else given.get("attributes")):
        raise DatasetFactoryError(
            f"{path} must list `adjectives` and `parts`, or `attributes`, and may have `exclude`, "
            f"`seen` and `one_of`; it has {listing(given) or 'none of them'}."
        )
    return given


def _from_keys(given: dict[str, Any], path: Path) -> Vocabulary:
    lists = {key: _names(given.get(key, []), key, path) for key in _LISTS}
    listed = given.get("attributes", [])
    listed = listed if isinstance(listed, list) else _names(listed, "attributes", path)
    own = [Attribute.model_validate({"name": tidy(a)} if isinstance(a, str) else a) for a in listed]
    whole = _checked([*cross(lists["adjectives"], lists["parts"]), *own], path)
    excluded, seen = (set(NameIndex(whole).match(lists[k], path)) for k in ("exclude", "seen"))
    kept = _checked([a for a in whole.attributes if a.name not in excluded], path)
    return kept.with_seen({*kept.seen, *seen} - excluded).replace(
        one_of=_groups(given.get("one_of", []), kept, path),
        **{key: given[key] for key in ("keypoints", "part_keypoints") if key in given},
    )


def _groups(one_of: object, vocabulary: Vocabulary, path: Path) -> list[Sequence[str]]:
    if isinstance(one_of, str) and tidy(one_of) == "all":
        return [vocabulary.names]
    if isinstance(one_of, str) and tidy(one_of) == "part":
        return [names for names in vocabulary.names_by_part.values() if len(names) > 1]
    if not isinstance(one_of, list) or not all(isinstance(group, list) for group in one_of):
        raise DatasetFactoryError(
            f"`one_of` in {path} must be `all`, `part`, or a list of lists of attribute names."
        )
    known = NameIndex(vocabulary)
    return [known.match(_names(group, "one_of", path), path) for group in one_of]


def _names(value: object, key: str, path: Path) -> list[str]:
    words = value.split(",") if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise DatasetFactoryError(f"`{key}` in {path} must be a list of names.")
    return list(dict.fromkeys(tidy(word) for word in words if word.strip()))


def _table_attributes(path: Path) -> list[Attribute]:
    table = read_table(path)
    if others := table.columns.keys() - {"adjective", "part", "attribute", "name"}:
        note(f"Not used, in {table}: {listing(map(repr, sorted(others)))}.")
    attributes = []
    for row in range(len(table)):
        cells = {column: tidy(cells[row]) for column, cells in table.columns.items()}
        adjective, part = cells.get("adjective", ""), cells.get("part", "")
        if not (name := cells.get("attribute") or cells.get("name") or tidy(f"{adjective} {part}")):
            raise table.error(row, "a row needs an `adjective` and a `part`, or an `attribute`.")
        sides = {"adjective": adjective, "part": part} if adjective and part else {}
        attributes.append(Attribute(name=name, **sides))
    return attributes


def _checked(attributes: Sequence[Attribute], where: object) -> Vocabulary:
    check_count(len(attributes), where)
    first: dict[object, Attribute] = {}
    for a in attributes:
        for key in (a.name, (a.adjective, a.part)) if a.compound else (a.name,):
            if first.setdefault(key, a) is not a:
                raise DatasetFactoryError(
                    f"{where}: {first[key].name!r} and {a.name!r} are the same attribute."
                )
    return Vocabulary(attributes=tuple(attributes))
