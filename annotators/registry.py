"""The annotation methods by name. A new method is one module and one line here."""

from typing import TYPE_CHECKING

from ..schemas.name_tables import MethodTable

if TYPE_CHECKING:
    from .contract import Annotator

DEFAULT_METHOD = "factored"
#: The default method and the evaluators share one backbone, and so one feature cache.
DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
METHODS = {
    "factored": ".factored.method:Factored",
    "zsla": ".zsla.method:Zsla",
    "zsla-base": ".zsla.base:ZslaBase",
    "a-eszsl": ".baselines.a_eszsl:AEszsl",
    "a-lago": ".baselines.a_lago:ALago",
    "redwine": ".baselines.redwine:RedWine",
    "le-plus": ".baselines.le_plus:LePlus",
    "attops": ".baselines.attops:AttOps",
    "cge": ".baselines.cge:Cge",
}
TABLE = MethodTable(
    "annotation method", "dataset_factory.annotators", __package__, ".contract:Annotator", METHODS
)


def method_class(name: str) -> "type[Annotator]":
    return TABLE.load(name)
