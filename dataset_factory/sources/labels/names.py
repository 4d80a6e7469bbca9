"""Attribute names: how they split into adjective and part, and which spellings are one name."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.vocabulary import Attribute, Vocabulary
from .cells import bare, spelling, tidy
from .table import MAX_ATTRIBUTES

#: The share of all pairs that must hang together, by adjectives and parts, to count as a grid.
_GRID_SHARE = 0.75


class UnknownAttributes(DatasetFactoryError):
    """A file names attributes that the vocabulary lacks."""


class NameIndex:
    """A vocabulary's attributes by name, whatever its case, separators and word order."""

    def __init__(self, vocabulary: Vocabulary | None) -> None:
        attributes = vocabulary.attributes if vocabulary else ()
        self._exact = {tidy(a.name): a.name for a in attributes} | {
            a.name: a.name for a in attributes
        }
        self._loose: dict[str, set[str]] = {}
        for a in attributes:
            pair = (f"{a.part}{a.adjective}", f"{a.adjective}{a.part}") if a.compound else ()
            for name in (a.name, *pair):
                self._loose.setdefault(bare(name), set()).add(a.name)
        groups = enumerate(vocabulary.one_of if vocabulary else ())
        self._group = {name: number for number, group in groups for name in group}
        self._headings = {bare(a.name.partition("::")[0]) for a in attributes if "::" in a.name}

    def has_categories(self, heading: str) -> bool:
        """Whether a column with this heading gave some of the attributes."""
        return bare(heading) in self._headings

    def are_rivals(self, one: str, other: str) -> bool:
        """Whether both are in the same `one_of` group."""
        return self._group.get(self.get(one) or "", -1) == self._group.get(self.get(other) or "")

    def __bool__(self) -> bool:
        return bool(self._exact)

    def get(self, name: str) -> str | None:
        """The vocabulary's name for `name`, if just one fits."""
        if found := self._exact.get(name) or self._exact.get(tidy(name)):
            return found
        alike = self._loose.get(bare(name), set())
        return next(iter(alike)) if len(alike) == 1 else None

    def match(self, names: Iterable[str], where: object, remedy: str = "") -> list[str]:
        """The vocabulary's name for each of `names`, which `where` holds."""
        found = [(name, self.get(name)) for name in names]
        if unknown := dict.fromkeys(repr(name) for name, known in found if not known):
            raise UnknownAttributes(
                f"{where} names attributes that the vocabulary lacks: {listing(unknown)}. "
                f"{remedy}".strip()
            )
        return [known for _, known in found if known]


def infer_vocabulary(
    names: Iterable[str], pairs: Mapping[str, Attribute], uncrossed: Iterable[str] = ()
) -> tuple[Vocabulary, list[str]]:
    """These attributes and, if they form a grid, its other pairs, whose names are given too.

    `pairs` are split already. Names in `uncrossed` belong to no grid.
    """
    names = list(names)
    check_count(len(names), "The labels")
    split = {**dict(zip(names, split_names(names), strict=True)), **pairs}
    distinct: dict[object, Attribute] = {}
    for a in (split[name] for name in names):
        distinct.setdefault(_identity(a), a)
    alone = set(uncrossed)
    adjectives, parts = grid_of([a for a in distinct.values() if a.name not in alone])
    taken = {a.name for a in distinct.values()}
    added = [
        a for a in cross(adjectives, parts) if _identity(a) not in distinct and a.name not in taken
    ]
    kept = [split[name] for name in names if name in taken or name in alone]
    check_count(len(kept) + len(added), "The labels")
    return Vocabulary(attributes=(*kept, *added)), [a.name for a in added]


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


def grid_of(attributes: Sequence[Attribute]) -> tuple[list[str], list[str]]:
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


def _identity(attribute: Attribute) -> tuple[str, str]:
    return spelling(attribute.adjective or ""), spelling(attribute.part or attribute.name)


def _cuts(name: str) -> list[tuple[str, str]]:
    """The ways to read a name as (adjective, part): at spaces, or else `_`, or else `-`."""
    if "::" in name:
        cuts = [name.partition("::")[::-2]]
    else:
        at = re.finditer(next((s for s in " _" if s in name), "-"), name[:200])
        cuts = [(name[: found.start()], name[found.end() :]) for found in at]
    spaced = [(tidy(a.replace("_", " ")), tidy(p.replace("_", " "))) for a, p in cuts]
    return [cut for cut in spaced if all(cut)]
