"""The `dataset-factory` command. Each subcommand is a thin call of a function of the package."""

import atexit
import gc
import io
import sys
from importlib import import_module

from typer import Typer

from ..schemas.errors import DatasetFactoryError
from .app import app

#: The modules that add commands, in the order of `--help`.
_COMMANDS = (
    "generating",
    "corrupting",
    "importing",
    "annotating",
    "auditing",
    "evaluating",
    "sweeping",
    "inspecting",
    "sharing",
)


def full_app() -> Typer:
    for module in _COMMANDS:
        import_module(f".{module}", __name__)
    return app


def main() -> None:
    # Left alone, the collector scans the objects of PyTorch and pandas again and again while they
    # are imported, and once more at exit: about a second of every command.
    gc.set_threshold(200_000, 50, 50)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        full_app()(prog_name="dataset-factory")
    except (DatasetFactoryError, OSError) as error:
        sys.exit(f"Error: {error}")
