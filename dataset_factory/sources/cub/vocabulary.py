"""CUB's attributes as colour × part, in the groups of the ZSLA paper."""

import re
from collections.abc import Iterable

from ...schemas.errors import DatasetFactoryError
from ...schemas.vocabulary import Attribute, Vocabulary

COLOURS = (
    *("blue", "brown", "iridescent", "purple", "rufous", "grey", "yellow", "olive"),
    *("green", "pink", "orange", "black", "white", "red", "buff"),
)
KEYPOINTS = (
    *("back", "beak", "belly", "breast", "crown", "forehead", "left eye", "left leg"),
    *("left wing", "nape", "right eye", "right leg", "right wing", "tail", "throat"),
)
_EYES, _WINGS, _LEGS = ((f"left {k}", f"right {k}") for k in ("eye", "wing", "leg"))
#: The parts in the paper's order, with the keypoints that its authors gave them.
PARTS = {
    "bill": ("beak",),
    "wing": _WINGS,
    "upperparts": ("back", "breast", "crown", "forehead", *_EYES, "throat"),
    "underparts": ("belly", *_WINGS, "tail"),
    "breast": ("breast",),
    "back": ("back",),
    "upper_tail": ("tail",),
    "throat": ("throat",),
    "eye": _EYES,
    "forehead": ("forehead",),
    "under_tail": ("tail",),
    "nape": ("nape",),
    "belly": ("belly",),
    "primary": tuple(k for k in KEYPOINTS if k not in ("beak", *_LEGS)),
    "leg": _LEGS,
    "crown": ("crown",),
}


def cub_vocabulary(names: Iterable[str]) -> Vocabulary:
    """Parse each name into a colour and a part.

    Positions in CUB's list can't be used for that, because it lacks an iridescent eye.
    """
    attributes = [_attribute(name.replace("has_beak_", "has_bill_")) for name in names]
    if not any(a.compound for a in attributes):
        raise DatasetFactoryError("attributes.txt has no name like has_wing_color::blue.")
    return Vocabulary(attributes=attributes, keypoints=KEYPOINTS, part_keypoints=PARTS)


def keypoints_of(attribute: Attribute) -> tuple[str, ...]:
    """Where an attribute sits. Shapes and patterns of a part sit where its colours do."""
    part = attribute.part or attribute.name.removeprefix("has_").partition("_")[0]
    return ("tail",) if part == "tail" else PARTS.get(part, ())


def _attribute(name: str) -> Attribute:
    match = re.fullmatch(r"has_(\w+)_color::(\w+)", name)
    if not match or match[1] not in PARTS or match[2] not in COLOURS:
        return Attribute(name=name)
    part, colour = match.groups()
    group = 1 + (COLOURS.index(colour) - list(PARTS).index(part)) % len(COLOURS)
    return Attribute(name=name, adjective=colour, part=part, group=group)
