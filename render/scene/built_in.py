"""The built-in recipes. Each lists only the fields that differ from α-CLEVR's."""

from typing import Any

from . import textures, toy
from .lights import CLEVR_LIGHTS

#: What a recipe gets for the fields that it leaves out, if a shape has parts.
FIGURE_DEFAULTS: dict[str, Any] = {
    "bricks": {1: 1},
    "sizes": {"large": 1.5},
    "spread": 1.2,
    "variation": 0.15,
}

#: Linear values, far enough apart to be named under any of the lights.
_HUES = {
    "red": (190, 8, 8),
    "orange": (240, 70, 4),
    "yellow": (245, 215, 10),
    "green": (12, 130, 16),
    "cyan": (15, 200, 215),
    "blue": (10, 30, 215),
    "purple": (85, 12, 170),
    "pink": (250, 85, 150),
}
_VARIED: dict[str, Any] = {
    "floors": (textures.PLAIN, *textures.BUILT_IN),
    "lights": tuple(light.replace(energy=1.5 * light.energy) for light in CLEVR_LIGHTS),
    "jitter": {"camera": 1, "lights": 1.5, "brightness": 0.6, "tint": 0.15, "shade": 0.15},
    "materials": {
        "rubber": {"matte": 0.9, "gloss": [{"weight": 0.04, "roughness": 0.55, "tinted": False}]},
        "plastic": {"matte": 0.85, "gloss": [{"weight": 0.06, "roughness": 0.2, "tinted": False}]},
    },
}

RECIPES: dict[str, dict[str, Any]] = {
    "alpha-clevr": {},
    "patterns": {
        **_VARIED,
        "adjectives": ("color", "pattern"),
        "colors": _HUES,
        "patterns": ("plain", "striped", "dotted", "checked"),
        "shapes": ("cube", "cylinder", "sphere", "cone"),
        "sizes": {"small": 0.55, "large": 0.8},
        "bricks": {3: 1, 4: 1, 5: 1},
        "seen_groups": (1, 2),
        "min_visible_pixels": 450,
    },
    "toys": {
        **_VARIED,
        **FIGURE_DEFAULTS,
        "colors": _HUES | {"white": (240, 240, 240), "black": (5, 5, 5)},
        "shapes": (toy.NAME,),
        "sizes": {"small": 1.6, "large": 2},
        "classes": 100,
        "seen_groups": (1, 2),
    },
}
