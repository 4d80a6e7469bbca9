"""Attribute datasets for zero-shot learning. Each command is the function of the same name."""

import sys
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .folder import Folder as Folder
    from .labelling.labeller import Labeller as Labeller
    from .operations.accuracy import accuracy as accuracy
    from .operations.add import add as add
    from .operations.annotate import annotate as annotate
    from .operations.audit import audit as audit
    from .operations.diff import diff as diff
    from .operations.doctor import doctor as doctor
    from .operations.duplicates import duplicates as duplicates
    from .operations.evaluate_attributes import evaluate_attributes as evaluate_attributes
    from .operations.evaluate_forest import evaluate_forest as evaluate_forest
    from .operations.evaluate_gzsl import evaluate_gzsl as evaluate_gzsl
    from .operations.export_clevr import export_clevr as export_clevr
    from .operations.export_coco import export_coco as export_coco
    from .operations.export_csv import export_csv as export_csv
    from .operations.export_cvat import export_cvat as export_cvat
    from .operations.export_label_studio import export_label_studio as export_label_studio
    from .operations.export_table import export_table as export_table
    from .operations.export_xlsa import export_xlsa as export_xlsa
    from .operations.fill import fill as fill
    from .operations.generate import generate as generate
    from .operations.import_cub import import_cub as import_cub
    from .operations.import_folder import import_folder as import_folder
    from .operations.import_labels import import_labels as import_labels
    from .operations.import_objects import import_objects as import_objects
    from .operations.import_scores import import_scores as import_scores
    from .operations.import_xlsa import import_xlsa as import_xlsa
    from .operations.info import info as info
    from .operations.join import join as join
    from .operations.label import label as label
    from .operations.noise import noise as noise
    from .operations.plan import plan as plan
    from .operations.publish import publish as publish
    from .operations.pull import pull as pull
    from .operations.purge import purge as purge
    from .operations.refresh import refresh as refresh
    from .operations.relabel import relabel as relabel
    from .operations.relink import relink as relink
    from .operations.remove import remove as remove
    from .operations.rename import rename as rename
    from .operations.report import report as report
    from .operations.results import results as results
    from .operations.search import search as search
    from .operations.subset import subset as subset
    from .operations.suggest import suggest as suggest
    from .operations.sweep import sweep as sweep
    from .operations.undo import undo as undo
    from .operations.validate import validate as validate
    from .operations.vocabulary import vocabulary as vocabulary
    from .parallel.progress import set_verbosity as set_verbosity
    from .review.command import review as review
    from .schemas.errors import DatasetFactoryError as DatasetFactoryError
    from .sources.write_dataset import write_dataset as write_dataset

#: The commands. Each is a module of its name in `operations`, but for `review`.
COMMANDS = tuple(m.name for m in iter_modules([f"{__path__[0]}/operations"]) if not m.ispkg)
COMMANDS += ("review",)
_HOMES = {
    "DatasetFactoryError": ".schemas.errors",
    "Folder": ".folder",
    "Labeller": ".labelling.labeller",
    "review": ".review.command",
    "set_verbosity": ".parallel.progress",
    "write_dataset": ".sources.write_dataset",
}
__all__ = list({**_HOMES, **dict.fromkeys(COMMANDS)})


def module_of(name: str) -> str:
    """The module that defines one of the public names."""
    return __name__ + _HOMES.get(name, f".operations.{name}")


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` doesn't wait for PyTorch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(module_of(name)), name)


def __dir__() -> list[str]:
    return list(__all__)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """Importing the sub-package `review` must not hide the function of that name."""
        if not (name in COMMANDS and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
