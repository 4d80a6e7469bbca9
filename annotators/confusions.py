"""Which attributes a labeller mistakes for one another."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..schemas.vocabulary import Attribute, Vocabulary

#: The colours that one is mistaken for: as many as it has neighbours on a colour wheel.
NEAR_COLOURS = 2
#: Names that the xkcd colour survey spells otherwise.
_SPELLINGS = {"gray": "grey", "rufous": "rust"}


def allowed_mistakes(vocabulary: Vocabulary) -> list[np.ndarray]:
    """For each attribute, the other columns of its `one_of` group, or else those in no group.

    They start after the attribute's own column.
    """
    group = np.full(len(vocabulary.names), -1)
    for number, columns in enumerate(vocabulary.one_of_columns):
        group[columns] = number
    members = [np.flatnonzero(group == own).astype(np.int32) for own in group]
    return [np.r_[own[own > column], own[own < column]] for column, own in enumerate(members)]


def confusion_matrix(vocabulary: Vocabulary) -> np.ndarray:
    """(A, A): if the attribute of a row is taken for a similar one, the chance of each column.

    A row is 0 if nothing resembles its attribute.
    """
    similar = similar_attributes(vocabulary.attributes, allowed_mistakes(vocabulary))
    counts = np.array([np.bincount(own, minlength=len(similar)) for own in similar], np.float32)
    return counts / counts.sum(axis=1, keepdims=True).clip(1)


def exposure(scores: np.ndarray, confusions: np.ndarray) -> np.ndarray:
    """(N, columns): how much of a photo could be taken for each attribute. Its mean is 1.

    `scores` are (N, A), and `confusions` some columns of the `confusion_matrix`. Scores are
    squared, since a model that learned from confused labels gives the look-alikes some too.
    """
    found = np.square(scores) @ confusions + np.float32(1e-6)
    return found / found.mean()


def similar_attributes(
    attributes: Sequence[Attribute], allowed: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """For each attribute, those of its `allowed` columns that resemble it, to be drawn evenly.

    Half of the entries are near adjectives of its part, and half are its adjective on other parts.
    """
    adjectives = np.array([a.adjective or "" for a in attributes])
    parts = np.array([a.part or "" for a in attributes])
    found = []
    for attribute, others in zip(attributes, allowed, strict=True):
        near = others[parts[others] == attribute.part]
        near = near[_nearest(attribute.adjective or "", adjectives[near])]
        elsewhere = others[adjectives[others] == attribute.adjective]
        halves = np.tile(near, len(elsewhere) or 1), np.tile(elsewhere, len(near) or 1)
        found.append(np.concatenate(halves))
    return found


def _nearest(adjective: str, others: np.ndarray) -> np.ndarray:
    """The indices of a colour's nearest colours, or else of all adjectives that aren't one."""
    own, colours = _colour(adjective), [_colour(other) for other in others]
    alike = [i for i, colour in enumerate(colours) if (colour is None) == (own is None)]
    if own is not None:
        alike = sorted(alike, key=lambda i: np.linalg.norm(own - colours[i]))[:NEAR_COLOURS]
    return np.array(alike, np.int64)


@cache
def _colour(name: str) -> np.ndarray | None:
    """What people mean by a colour's name (the xkcd survey), in Oklab (Ottosson, 2020)."""
    from matplotlib.colors import XKCD_COLORS, to_rgb

    name = name.lower().replace("_", " ")
    code = XKCD_COLORS.get(f"xkcd:{_SPELLINGS.get(name, name)}")
    if code is None:
        return None
    cones = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
    axes = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
    # Lightness counts half, since shade changes it and a labeller allows for that.
    return axes @ np.cbrt(cones @ np.array(to_rgb(code)) ** 2.2) * [0.5, 1, 1]
