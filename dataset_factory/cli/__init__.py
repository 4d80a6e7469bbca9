"""The `dataset-factory` command. Each subcommand is a thin call of a function of the package."""

import atexit
import gc
import io
import sys
from importlib import import_module

from typer import Typer

from .. import COMMANDS
from ..parallel.progress import handler
from ..schemas.errors import DatasetFactoryError
from .app import app
from .flags import FlagFormatter, with_flags


def full_app() -> Typer:
    for command in COMMANDS:
        import_module(f".{command}", __name__)
    return app


def main() -> None:
    # Left alone, the collector scans the objects of PyTorch and pandas again and again while they
    # are imported, and once more at exit: about a second of every command.
    gc.set_threshold(200_000, 50, 50)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    handler.setFormatter(FlagFormatter())
    try:
        full_app()(prog_name="dataset-factory")
    except (DatasetFactoryError, OSError) as error:
        sys.exit(f"Error: {with_flags(str(error))}")
