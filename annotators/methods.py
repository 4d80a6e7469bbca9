"""The annotation methods by name. A new method is one module and one line here."""

from typing import TYPE_CHECKING

from ..schemas.name_tables import load_entry

if TYPE_CHECKING:
    from .contract import Annotator

DEFAULT_METHOD = "factored"
#: The default method and the evaluators share one backbone, and so one feature cache.
DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
METHODS = {
    "factored": "factored.Factored",
    "zsla": "zsla.Zsla",
    "zsla-base": "zsla_base.ZslaBase",
    "a-eszsl": "a_eszsl.AEszsl",
    "a-lago": "a_lago.ALago",
    "redwine": "redwine.RedWine",
    "le-plus": "le_plus.LePlus",
    "attops": "attops.AttOps",
    "cge": "cge.Cge",
}


def method_class(name: str) -> "type[Annotator]":
    return load_entry(METHODS, name, "annotation method", __package__)
