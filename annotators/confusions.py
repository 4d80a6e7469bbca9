"""Which attributes a labeller mistakes for one another."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..schemas.vocabulary import Attribute

#: The colours that one is mistaken for: as many as it has neighbours on a colour wheel.
NEAR_COLOURS = 2
#: Names that the xkcd colour survey spells otherwise.
_SPELLINGS = {"gray": "grey", "rufous": "rust"}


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
