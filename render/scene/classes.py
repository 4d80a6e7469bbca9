"""Classes as sets of attributes, designed as in the ZSLA paper for any seed and number."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from math import comb

import numpy as np

from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.manifest import ClassRecord
from ...schemas.vocabulary import Vocabulary
from .recipe import MAX_CLASSES, Recipe

AttributeSet = tuple[int, ...]

#: The paper validates detectors on 11 of the 50 classes that they may learn from.
VALIDATION_SHARE = 11 / 50
_SPARE_CANDIDATES = 1000


def design_classes(recipe: Recipe, count: int, seed: int) -> tuple[ClassRecord, ...]:
    """Distinct classes of only seen or only novel attributes, each kind half seen, half unseen.

    Attributes occur about equally often, also within the classes that train the detectors.
    """
    vocabulary, rng = recipe.vocabulary(), np.random.default_rng(seed)
    _check_room(recipe, count)
    plain_count, novel_count = _halves(recipe, count)
    plain_pool, novel_pool = _pools(vocabulary)
    wanted = _shares(recipe.bricks, count, dict.fromkeys(recipe.bricks, count))
    novel_sizes = _shares(recipe.bricks, novel_count, _room(novel_pool, recipe))
    rest = {size: max(wanted[size] - novel_sizes[size], 1e-6) for size in recipe.bricks}
    plain_sizes = _shares(rest, plain_count, _room(plain_pool, recipe))
    sets = _balanced(plain_pool, plain_sizes, rng) + _balanced(novel_pool, novel_sizes, rng)
    seen = [*range((plain_count + 1) // 2), *range(plain_count, plain_count + novel_count // 2)]
    return class_records(vocabulary, sets, seen)


def class_records(
    vocabulary: Vocabulary, sets: Sequence[AttributeSet], seen: Sequence[int]
) -> tuple[ClassRecord, ...]:
    """Of the `seen` classes without a novel attribute, the last ones validate the detectors."""
    usable = [c for c in seen if all(vocabulary.attributes[a].seen for a in sets[c])]
    training = len(usable) - round(len(usable) * VALIDATION_SHARE)
    roles = {c: "train" if rank < training else "validation" for rank, c in enumerate(usable)}
    words = [f"{a.adjective} {a.part}".rsplit(" ", 1) for a in vocabulary.attributes]
    names = [color.capitalize() + shape.capitalize() for color, shape in words]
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


def _pools(vocabulary: Vocabulary) -> tuple[list[int], list[int]]:
    seen = np.array([a.seen for a in vocabulary.attributes])
    return np.flatnonzero(seen).tolist(), np.flatnonzero(~seen).tolist()


def _halves(recipe: Recipe, classes: int) -> tuple[int, int]:
    """How many classes have seen attributes, and how many novel ones."""
    novel = min(int(classes * recipe.novel_share + 0.5), classes - 1)
    return classes - novel, novel


def _room(pool: Sequence[int], recipe: Recipe) -> dict[int, int]:
    return {size: comb(len(pool), size) for size in recipe.bricks}


def _check_room(recipe: Recipe, count: int) -> None:
    if count < 1:
        raise DatasetFactoryError(f"--classes must be at least 1; got {count}.")
    pools = _pools(recipe.vocabulary())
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
    """`total` classes by their number of bricks, as near to `weights` as there is room for."""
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
