"""Classes as sets of attributes, designed as in the ZSLA paper for any seed and number."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from math import comb, prod

import numpy as np

from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.manifest import ClassRecord
from ...schemas.vocabulary import Attribute, Vocabulary
from .recipe import MAX_CLASSES, Property, Recipe
from .sampling import ATTEMPTS, Subject

AttributeSet = tuple[int, ...]

#: The paper validates detectors on 11 of the 50 classes that they may learn from.
VALIDATION_SHARE = 11 / 50
#: One class of figures in this many is unseen, as 50 of the 200 are in CUB.
UNSEEN_FIGURES = 4
_SPARE_CANDIDATES = 1000


def design_classes(recipe: Recipe, count: int, seed: int) -> tuple[ClassRecord, ...]:
    """`count` distinct classes, in which attributes occur about equally often.

    A class of bricks has only seen attributes, or novel ones, and each kind is half seen and half
    unseen. A class of figures has an adjective for each part, and three in four are seen.
    """
    if count < 1:
        raise DatasetFactoryError(f"`classes` must be at least 1; got {count}.")
    vocabulary, rng = recipe.vocabulary(), np.random.default_rng(seed)
    if recipe.has_figures:
        seen = range(count - count // UNSEEN_FIGURES)
        return class_records(vocabulary, _schemes(recipe, count, rng), seen, mixed=True)
    _check_room(recipe, count)
    plain_count, novel_count = _halves(recipe, count)
    plain_pool, novel_pool = _pools(recipe)
    wanted = _shares(recipe.bricks, count, dict.fromkeys(recipe.bricks, count))
    novel_sizes = _shares(recipe.bricks, novel_count, _room(novel_pool, recipe))
    rest = {size: max(wanted[size] - novel_sizes[size], 1e-6) for size in recipe.bricks}
    plain_sizes = _shares(rest, plain_count, _room(plain_pool, recipe))
    sets = _balanced(plain_pool, plain_sizes, rng) + _balanced(novel_pool, novel_sizes, rng)
    sets = _with_other_properties(recipe, sets, plain_count, rng)
    chosen = [*range((plain_count + 1) // 2), *range(plain_count, plain_count + novel_count // 2)]
    return class_records(vocabulary, sets, chosen)


def subjects_of(
    recipe: Recipe, attributes: Sequence[Attribute], key: tuple[int, int, int]
) -> tuple[Subject, ...]:
    """What the image with this (seed, class, index) shows, given its class's attributes."""
    rng = np.random.default_rng([ATTEMPTS, *key])  # past the streams that place the objects
    offered: dict[tuple[Property, str], list[str]] = {}
    for a in attributes:
        name = next(p for p in recipe.adjectives if a.adjective in recipe.values(p))
        offered.setdefault((name, str(a.part)), []).append(str(a.adjective))
    if recipe.has_figures:
        shape = recipe.shapes[key[1] % len(recipe.shapes)]
        looks = tuple(
            {p: _varied(recipe, p, offered[p, part][0], rng) for p in recipe.adjectives}
            for part in recipe.parts_of(shape)
        )
        return (Subject(shape, looks),)
    main = _main_property(recipe)
    bricks = [(str(a.part), {main: str(a.adjective)}) for a in attributes]
    bricks = [(part, look) for part, look in bricks if look[main] in recipe.values(main)]
    for (name, part), values in offered.items():
        if name != main:  # which of a shape's bricks gets which value differs between images
            own = [look for shape, look in bricks if shape == part]
            for turn, index in enumerate(rng.permutation(len(own))):
                own[index][name] = values[turn % len(values)]
    return tuple(Subject(shape, (look,)) for shape, look in bricks)


def _varied(recipe: Recipe, name: Property, usual: str, rng: np.random.Generator) -> str:
    others = [value for value in recipe.values(name) if value != usual]
    return (
        others[rng.integers(len(others))] if others and rng.random() < recipe.variation else usual
    )


def class_records(
    vocabulary: Vocabulary, sets: Sequence[AttributeSet], seen: Sequence[int], mixed: bool = False
) -> tuple[ClassRecord, ...]:
    """Give each class its role: training the detectors, validating them, or neither.

    The `seen` classes train them, apart from the last ones, which validate. A class with a novel
    attribute does neither, unless all classes are `mixed`.
    """
    usable = [c for c in seen if mixed or all(vocabulary.attributes[a].seen for a in sets[c])]
    training = len(usable) - round(len(usable) * VALIDATION_SHARE)
    roles = {c: "train" if rank < training else "validation" for rank, c in enumerate(usable)}
    words = [f"{a.adjective} {a.part}".rsplit(" ", 1) for a in vocabulary.attributes]
    names = [adjective.capitalize() + part.capitalize() for adjective, part in words]
    is_seen = set(seen)
    return tuple(
        ClassRecord.model_validate(
            {
                "name": "-".join(names[a] for a in attributes),
                "seen": index in is_seen,
                "detector": roles.get(index, "none"),
                "attributes": attributes,
            }
        )
        for index, attributes in enumerate(sets)
    )


def _main_property(recipe: Recipe) -> Property:
    """The property with the most values, such as colour.

    A class has one brick for each of its attributes of this property.
    """
    return max(recipe.adjectives, key=lambda name: len(recipe.values(name)))


def _columns(recipe: Recipe, name: Property) -> np.ndarray:
    """(values, parts): where a property's attributes stand in the vocabulary."""
    before = recipe.adjectives[: recipe.adjectives.index(name)]
    rows = sum(len(recipe.values(p)) for p in before) + np.arange(len(recipe.values(name)))
    return rows[:, None] * len(recipe.parts) + np.arange(len(recipe.parts))


def _pools(recipe: Recipe) -> tuple[list[int], list[int]]:
    """The seen and the novel attributes of the main property."""
    columns = _columns(recipe, _main_property(recipe)).ravel()
    seen = np.array([a.seen for a in recipe.vocabulary().attributes])[columns]
    return columns[seen].tolist(), columns[~seen].tolist()


def _least_used(
    offered: np.ndarray, count: int, uses: np.ndarray, rng: np.random.Generator
) -> list[int]:
    chosen = offered[np.argsort(uses[offered] + rng.uniform(0, 2, len(offered)))[:count]]
    uses[chosen] += 1
    return chosen.tolist()


def _with_other_properties(
    recipe: Recipe, sets: list[AttributeSet], plain_count: int, rng: np.random.Generator
) -> list[AttributeSet]:
    """Give the bricks their further adjectives: seen ones in the first `plain_count` classes."""
    seen = np.array([a.seen for a in recipe.vocabulary().attributes])
    others = [_columns(recipe, p) for p in recipe.adjectives if p != _main_property(recipe)]
    uses, found = np.zeros(len(seen)), []
    for index, attributes in enumerate(sets):
        more = []
        for part, count in Counter(a % len(recipe.parts) for a in attributes).items():
            for columns in others:
                offered = columns[:, part]
                if index < plain_count and seen[offered].any():
                    offered = offered[seen[offered]]
                more += _least_used(offered, count, uses, rng)
        found.append(tuple(sorted([*attributes, *more])))
    return found


def _schemes(recipe: Recipe, count: int, rng: np.random.Generator) -> list[AttributeSet]:
    """Distinct looks of figures. The classes take turns over the shapes."""
    columns = [_columns(recipe, name) for name in recipe.adjectives]
    slots = [
        [own[:, recipe.parts.index(part)] for own in columns for part in recipe.parts_of(shape)]
        for shape in recipe.shapes
    ]
    most = min(MAX_CLASSES, *(prod(map(len, own)) for own in slots))
    if count > most:
        raise DatasetFactoryError(
            f"The parts and adjectives allow at most {most:,} classes, not {count:,}. Ask for "
            "fewer `classes`, or add colors to the recipe."
        )
    uses, found = np.zeros(sum(own.size for own in columns)), dict[AttributeSet, None]()
    while len(found) < count:
        own = slots[len(found) % len(slots)]
        scheme = [a for offered in own for a in _least_used(offered, 1, uses, rng)]
        while tuple(sorted(scheme)) in found:
            scheme = [int(rng.choice(offered)) for offered in own]
        found[tuple(sorted(scheme))] = None
    return list(found)


def _halves(recipe: Recipe, classes: int) -> tuple[int, int]:
    """How many classes have seen attributes, and how many novel ones."""
    novel = min(int(classes * recipe.novel_share + 0.5), classes - 1)
    return classes - novel, novel


def _room(pool: Sequence[int], recipe: Recipe) -> dict[int, int]:
    return {size: comb(len(pool), size) for size in recipe.bricks}


def _check_room(recipe: Recipe, count: int) -> None:
    pools = _pools(recipe)
    room = [sum(_room(pool, recipe).values()) for pool in pools]
    counts = range(min(count, MAX_CLASSES), 0, -1)
    most = next((n for n in counts if all(map(int.__le__, _halves(recipe, n), room))), 0)
    if most == MAX_CLASSES < count:
        raise DatasetFactoryError(f"A dataset holds up to {most:,} classes; got {count:,}.")
    if most < count:
        plain, novel = _halves(recipe, count)
        raise DatasetFactoryError(
            f"The vocabulary allows at most {most} classes, not {count}. Those need "
            f"{plain} sets of seen attributes and {novel} of novel ones, but with "
            f"{listing(recipe.bricks)} bricks its {len(pools[0])} seen and {len(pools[1])} novel "
            f"attributes make {room[0]:,} and {room[1]:,}. Ask for fewer classes, or change "
            "`colors`, `shapes`, `bricks` or `novel_share` in a recipe."
        )


def _shares(weights: dict[int, float], total: int, room: dict[int, int]) -> Counter[int]:
    """Divide `total` classes by number of bricks, in proportion to `weights` within `room`."""
    shares: Counter[int] = Counter()
    for _ in range(total):
        open_sizes = (size for size in sorted(weights) if shares[size] < room[size])
        shares[min(open_sizes, key=lambda size: (shares[size] + 0.5) / weights[size])] += 1
    return shares


def _balanced(pool: list[int], sizes: Counter[int], rng: np.random.Generator) -> list[AttributeSet]:
    """Distinct sets of the given sizes, each made of the attributes least used before it."""
    left = {size: _candidates(pool, size, count, rng) for size, count in sizes.items()}
    uses = np.zeros(max(pool, default=0) + 1)
    chosen = []
    for size in rng.permutation(list(sizes.elements())):
        offered = left[size][:_SPARE_CANDIDATES]
        best = np.argmin(uses[offered].sum(axis=1) + rng.uniform(0, 2, len(offered)))
        chosen.append(tuple(offered[best].tolist()))
        uses[offered[best]] += 1
        offered[best], left[size] = offered[0], left[size][1:]
    return chosen


def _candidates(pool: list[int], size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    enough = count + _SPARE_CANDIDATES
    found: Iterable[AttributeSet] = combinations(pool, size)
    if comb(len(pool), size) > 4 * enough:
        shuffled = rng.permuted(np.tile(pool, (2 * enough, 1)), axis=1)
        found = np.unique(np.sort(shuffled[:, :size], axis=1), axis=0)
    return rng.permutation(np.array(list(found)))
