"""A user's vocabulary: from a small file, or from the names of the labelled attributes."""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

import yaml

from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.vocabulary import Attribute, Vocabulary
from .table_file import read_rows, read_text, role, tidy

MAX_ATTRIBUTES = 10_000
_KEYS = ("adjectives", "parts", "exclude", "seen")


def read_vocabulary(path: str | Path) -> Vocabulary:
    """Read YAML or JSON with `adjectives`, `parts` and perhaps `exclude` and `seen`, or a table
    with the columns `adjective`, `part` and perhaps `attribute`."""
    path = Path(path).expanduser()
    if path.suffix.lower() in (".csv", ".tsv"):
        return _checked([_from_cells(row.cells) for row in read_rows(path, ["adjective"])], path)
    lists = _read_lists(path)
    grid = _checked(_grid(lists["adjectives"], lists["parts"]), path)
    excluded, seen = (match(lists[key], grid, path) for key in ("exclude", "seen"))
    kept = [a for a in grid.attributes if a.name not in excluded]
    return _checked(kept, path).with_seen(name for name in seen if name not in excluded)


def infer_vocabulary(names: Sequence[str]) -> Vocabulary:
    """These attributes, followed by every other pairing of their adjectives and parts."""
    named = _checked([split_name(name) for name in names], "The labels")
    taken = {(a.adjective, a.part) for a in named.attributes}
    others = [a for a in _grid(named.adjectives, named.parts) if (a.adjective, a.part) not in taken]
    return _checked([*named.attributes, *others], "The labels")


def split_name(name: str) -> Attribute:
    """`red upper tail`, `red_upper_tail` and `upper tail::red` are red × upper tail.

    The adjective ends at the first space or, without one, underscore or, without one, hyphen.
    """
    if "::" in name:
        part, _, adjective = name.partition("::")
    else:
        adjective, _, part = name.partition(next((s for s in " _" if s in name), "-"))
    adjective, part = (tidy(word.replace("_", " ")) for word in (adjective, part))
    if adjective and part:
        return Attribute(name=name, adjective=adjective, part=part)
    return Attribute(name=name)


def match(names: Iterable[str], vocabulary: Vocabulary, where: object) -> list[str]:
    """The vocabulary's name for each of `names`, whatever their separators and word order."""
    index = {
        _bare(spelling): a.name
        for a in vocabulary.attributes
        if a.compound
        for spelling in (f"{a.part}{a.adjective}", f"{a.adjective}{a.part}")
    }
    index |= {_bare(name): name for name in vocabulary.names}
    index |= {name: name for name in vocabulary.names}
    found = {name: index.get(name) or index.get(_bare(name), "") for name in names}
    if unknown := [repr(name) for name, known in found.items() if not known]:
        raise DatasetFactoryError(
            f"{where} names attributes that the vocabulary lacks: {listing(unknown)}."
        )
    return list(found.values())


def _bare(name: str) -> str:
    return re.sub(r"[\s_:-]", "", name)


def _grid(adjectives: Sequence[str], parts: Sequence[str]) -> list[Attribute]:
    if len(adjectives) * len(parts) > MAX_ATTRIBUTES:
        raise DatasetFactoryError(
            f"{len(adjectives)} adjectives × {len(parts)} parts pass the limit of "
            f"{MAX_ATTRIBUTES:,} attributes. List the pairs that exist in a vocabulary table."
        )
    return [Attribute(name=f"{a} {p}", adjective=a, part=p) for a, p in product(adjectives, parts)]


def _from_cells(cells: dict[str, str]) -> Attribute:
    found = {role(column): tidy(cell) for column, cell in cells.items()}
    adjective, part = found.get("adjective"), found.get("part")
    name = found.get("attribute") or found.get("name") or tidy(f"{adjective or ''} {part or ''}")
    if adjective and part:
        return Attribute(name=name, adjective=adjective, part=part)
    return Attribute(name=name or "?")


def _read_lists(path: Path) -> dict[str, list[str]]:
    try:  # BaseLoader reads every value as text, so that `no` and `1` stay names
        data = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise DatasetFactoryError(f"{path} is not valid YAML or JSON: {error}") from error
    given = {tidy(key): value for key, value in data.items()} if isinstance(data, dict) else {}
    if set(given) - set(_KEYS) or not (given.get("adjectives") and given.get("parts")):
        raise DatasetFactoryError(
            f"{path} must list `adjectives` and `parts`, and may list `exclude` and `seen`; "
            f"it has {listing(given) or 'none of them'}."
        )
    lists = {}
    for key in _KEYS:
        value = given.get(key, [])
        words = value.split(",") if isinstance(value, str) else value
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise DatasetFactoryError(f"`{key}` in {path} must be a list of names.")
        lists[key] = list(dict.fromkeys(tidy(word) for word in words if word.strip()))
    return lists


def _checked(attributes: Sequence[Attribute], where: object) -> Vocabulary:
    if not 0 < len(attributes) <= MAX_ATTRIBUTES:
        raise DatasetFactoryError(
            f"{where}: {len(attributes):,} attributes, but 1 to {MAX_ATTRIBUTES:,} are allowed."
        )
    first: dict[object, Attribute] = {}
    for a in attributes:
        for key in (a.name, (a.adjective, a.part)) if a.compound else (a.name,):
            if first.setdefault(key, a) is not a:
                raise DatasetFactoryError(
                    f"{where}: {first[key].name!r} and {a.name!r} are the same attribute."
                )
    return Vocabulary(attributes=tuple(attributes))
