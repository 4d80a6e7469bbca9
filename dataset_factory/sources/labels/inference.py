"""The attributes that label files bring: a whole vocabulary, or additions to one."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import product

from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.vocabulary import Attribute, Vocabulary
from .cells import bare, spelling, tidy, without_side
from .names import NameIndex
from .statements import ParsedTable
from .table import MAX_ATTRIBUTES

#: The share of all pairs that must hang together, by adjectives and parts, to count as a grid.
_GRID_SHARE = 0.75


def vocabulary_for(
    tables: Sequence[ParsedTable], old: Vocabulary | None
) -> tuple[Vocabulary, list[str]]:
    """`old`, if there is one, with the attributes that only these tables name.

    Without `old`, a grid of adjectives and parts is completed. The added pairs are given too.
    """
    known, before = NameIndex(old), old.attributes if old else ()
    # A name that only a table of locations has is a typo, unless there are no others.
    labels = [p for p in tables if p.names and (not p.locates or p.table.tool)] or tables
    new: dict[str, str] = {}
    for name in (name for parsed in labels for name in parsed.names if not known.get(name)):
        new.setdefault(spelling(name), name)
    if not (new or old):
        raise DatasetFactoryError(
            f"{listing(parsed.table for parsed in tables) or 'The import'} has no answers. "
            "Name a column of answers with `categorical`, and one of attribute names with "
            "`attribute_column`. Photos without labels need a `vocabulary` file."
        )
    if broken := [name for name in new.values() if re.search("[\ud800-\udfff]", name)]:
        raise DatasetFactoryError(f"The name {broken[0]!r} holds half of a character.")
    check_count(len(before) + len(new), "The labels")
    attributes, added = _with_pairs(list(new.values()), before, tables)
    groups = [list(group) for group in old.one_of] if old else []
    if [len(group) for group in groups] == [len(before)] and all(p.one_each for p in labels):
        groups[0] += [a.name for a in attributes]
    for names in (names for parsed in labels for names in parsed.groups.values()):
        own = dict.fromkeys(filter(None, (known.get(n) or new.get(spelling(n)) for n in names)))
        if group := next((group for group in groups if own.keys() & set(group)), None):
            group += [name for name in own if name not in group and not known.get(name)]
        elif len(own) > 1 and not any(map(known.get, own)):
            groups.append(list(own))
    whole = [*before, *attributes, *added]
    check_count(len(whole), "The labels")
    vocabulary = old.replace(attributes=whole) if old else Vocabulary(attributes=whole)
    return vocabulary.replace(one_of=groups), [a.name for a in added]


def _with_pairs(
    names: list[str], before: Sequence[Attribute], tables: Sequence[ParsedTable]
) -> tuple[list[Attribute], list[Attribute]]:
    """An attribute for each name, and the pairs that complete their grid.

    `red wing` is split only in a grid, or if `wing` is known as a part. `many colors` stays whole.
    """
    stated = {name: attribute for parsed in tables for name, attribute in parsed.stated.items()}
    pairs = [a for a in before if a.compound and "::" not in a.name]
    split = split_names([*(a.name for a in pairs), *names])[len(pairs) :]
    split = [stated.get(a.name, a) for a in split]
    apart = {name for parsed in tables for group in parsed.groups.values() for name in group}
    apart |= {n for p in tables if p.table.tool for n in p.names if n in stated or "::" in n}
    adjectives, parts = grid_of([a for a in split if a.name not in apart])
    marked = [name for p in tables if p.part_points for name in p.part_points.names]
    sure = {bare(name) for name in (*parts, *marked, *(str(a.part) for a in pairs))}
    sure |= set(map(without_side, sure))
    attributes = [
        a
        if a.name in stated or "::" in a.name or bare(a.part or "") in sure
        else Attribute(name=a.name)
        for a in split
    ]
    taken = {bare(f"{a.adjective}{a.part}" if a.compound else a.name) for a in attributes}
    grid = [] if before else cross(adjectives, parts)
    return attributes, [a for a in grid if bare(a.name) not in taken]


def split_names(names: Sequence[str]) -> list[Attribute]:
    """`red upper tail`, `red_upper_tail` and `upper tail::red` are red × upper tail.

    The adjective is the first word, unless other names share both sides of a later cut, as
    `light blue tail` and `red wing` do for `light blue wing`.
    """
    cuts = [_cuts(name) for name in names]
    adjectives = Counter(adjective for options in cuts for adjective, _ in options)
    parts = Counter(part for options in cuts for _, part in options)

    def shared(cut: tuple[str, str]) -> int:
        uses = adjectives[cut[0]], parts[cut[1]]
        return uses[0] * uses[1] if min(uses) > 1 else 0

    sure = [max(options, key=shared) for options in cuts if any(map(shared, options))]
    sure_adjectives, sure_parts = ({cut[side] for cut in sure} for side in (0, 1))

    def fit(cut: tuple[str, str]) -> tuple[int, bool]:
        return shared(cut), cut[0] in sure_adjectives or cut[1] in sure_parts

    best = [max(options, key=fit, default=(None, None)) for options in cuts]
    return [Attribute(name=n, adjective=a, part=p) for n, (a, p) in zip(names, best, strict=True)]


def grid_of(attributes: Collection[Attribute]) -> tuple[list[str], list[str]]:
    """The adjectives and parts of the grid that these attributes form, or none."""
    pairs = [(a.adjective, a.part) for a in attributes if a.adjective and a.part]
    linked: dict[str, set[str]] = {}  # each part's set of parts that adjectives link it to
    first_part: dict[str, str] = {}
    for adjective, part in pairs:
        mine = linked.setdefault(part, {part})
        if mine is not (other := linked[first_part.setdefault(adjective, part)]):
            other |= mine
            linked.update(dict.fromkeys(mine, other))
    sizes = Counter(id(linked[part]) for _, part in pairs)
    grid = [pair for pair in pairs if sizes[id(linked[pair[1]])] >= _GRID_SHARE * len(pairs)]
    adjectives, parts = (list(dict.fromkeys(pair[side] for pair in grid)) for side in (0, 1))
    return (adjectives, parts) if min(len(adjectives), len(parts)) > 1 else ([], [])


def cross(adjectives: Sequence[str], parts: Sequence[str]) -> list[Attribute]:
    """Every pairing."""
    if len(adjectives) * len(parts) > MAX_ATTRIBUTES:
        raise DatasetFactoryError(
            f"{len(adjectives)} adjectives × {len(parts)} parts pass the limit of "
            f"{MAX_ATTRIBUTES:,} attributes. List the pairs that exist in a vocabulary table."
        )
    return [pair(adjective, part) for adjective, part in product(adjectives, parts)]


def pair(adjective: str, part: str) -> Attribute:
    return Attribute(name=f"{adjective} {part}", adjective=adjective, part=part)


def check_count(attributes: int, where: object) -> None:
    if not 0 < attributes <= MAX_ATTRIBUTES:
        raise DatasetFactoryError(
            f"{where}: {attributes:,} attributes, but 1 to {MAX_ATTRIBUTES:,} are allowed."
        )


def _cuts(name: str) -> list[tuple[str, str]]:
    """The ways to read a name as (adjective, part): at spaces, or else `_`, or else `-`."""
    if "::" in name:
        cuts = [name.partition("::")[::-2]]
    else:
        at = re.finditer(next((s for s in " _" if s in name), "-"), name[:200])
        cuts = [(name[: found.start()], name[found.end() :]) for found in at]
    spaced = [(tidy(a.replace("_", " ")), tidy(p.replace("_", " "))) for a, p in cuts]
    return [cut for cut in spaced if all(cut)]
