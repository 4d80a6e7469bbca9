"""The annotation methods by name. A new method is one module and one line here."""

from typing import TYPE_CHECKING

from ..schemas.errors import DatasetFactoryError
from ..schemas.name_tables import MethodTable

if TYPE_CHECKING:
    from .contract import Annotator, Simulator

DEFAULT_METHOD = "factored"
#: The default method and the evaluators share one backbone, and so one feature cache.
DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
DEFAULT_TEXT_MODEL = "google/siglip2-base-patch16-224"
METHODS = {
    "factored": ".factored.method:Factored",
    "zero-shot": ".baselines.zero_shot:ZeroShot",
    "probe": ".baselines.probe:Probe",
    "zsla": ".zsla.method:Zsla",
    "zsla-base": ".zsla.base:ZslaBase",
    "a-eszsl": ".baselines.a_eszsl:AEszsl",
    "a-lago": ".baselines.a_lago:ALago",
    "redwine": ".baselines.redwine:RedWine",
    "le-plus": ".baselines.le_plus:LePlus",
    "attops": ".baselines.attops:AttOps",
    "cge": ".baselines.cge:Cge",
    "linear": ".baselines.linear:Linear",
    "score-noise": ".baselines.score_noise:ScoreNoise",
}
TABLE = MethodTable(
    "annotation method", "dataset_factory.annotators", __package__, ".contract:Annotator", METHODS
)


def method_class(method: str | type) -> "type[Annotator] | type[Simulator]":
    """The class for a name, a "package.module:Class" or a class. This may import it."""
    return TABLE.load(method)


def annotator_class(method: str | type) -> "type[Annotator]":
    """The same, for a method that is to be fitted."""
    from .contract import Annotator

    if not issubclass(kind := method_class(method), Annotator):
        raise DatasetFactoryError(f"{method_name(kind)} simulates scores, and can't be fitted.")
    return kind


def method_name(method: str | type) -> str:
    """The name that a method has in the table, or else its "package.module:Class"."""
    return TABLE.name_of(method)
