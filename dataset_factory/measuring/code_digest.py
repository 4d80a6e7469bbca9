"""A hash of the code behind some methods. A sweep's kept runs are dropped when it changes."""

import hashlib
import inspect
import sys
import sysconfig
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from .. import annotators, evaluation, labelling, measuring, schemas
from ..schemas.versions import versions

_OURS = (annotators, evaluation, labelling, measuring, schemas)
_LIBRARIES = ("torch", "scipy", "scikit-learn", "timm", "transformers")


def code_digest(classes: Iterable[type]) -> str:
    """It covers our source, that of each class's package, and the user's modules that it imports.

    A class that no file defines, as in a notebook, gets a new digest every time.
    """
    digest = hashlib.sha256(repr(versions(*_LIBRARIES)).encode())
    files = {file for package in _OURS for file in _source_files(package)}
    for kind in classes:
        module = sys.modules.get(kind.__module__)
        if "<locals>" in kind.__qualname__ or module is None or not _source_files(module):
            return uuid.uuid4().hex
        for found in _with_imports(module):
            files |= _source_files(sys.modules.get(found.__name__.partition(".")[0], found))
        # A file may have changed since it was imported, and then the class is still the old one.
        for function in filter(inspect.isfunction, vars(kind).values()):
            numbers = [c for c in function.__code__.co_consts if isinstance(c, int | float)]
            digest.update(function.__code__.co_code + repr(numbers).encode())
    for content in sorted(hashlib.sha256(file.read_bytes()).digest() for file in files):
        digest.update(content)
    return digest.hexdigest()


def _with_imports(module: ModuleType) -> Iterator[ModuleType]:
    """`module`, and what it leads to that is neither ours nor an installed library."""
    installed = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
    waiting, done = [module], set()
    while waiting:
        if (current := waiting.pop()) in done or current.__name__.startswith("dataset_factory."):
            continue
        done.add(current)
        yield current
        for value in list(vars(current).values()):
            if inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value):
                home = inspect.getmodule(value)
                file = Path(getattr(home, "__file__", None) or installed[0])
                library = "site-packages" in file.parts or any(map(file.is_relative_to, installed))
                if home and not library and home.__name__ != "dataset_factory":
                    waiting.append(home)


def _source_files(module: ModuleType) -> set[Path]:
    if folders := getattr(module, "__path__", None):
        return {file for folder in folders for file in Path(folder).rglob("*.py")}
    file = Path(getattr(module, "__file__", None) or "")
    return {file} if file.is_file() else set()
