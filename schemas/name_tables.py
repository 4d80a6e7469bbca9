"""Open tables of methods. Entries are imported on first use, so listing them costs nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from .errors import DatasetFactoryError, check_choice


@dataclass(frozen=True)
class MethodTable:
    """Our own methods, and those that installed packages add under the entry point `group`.

    `built_in` and `base`, the class that a method must extend, are "module:Class" from `package`.
    A built-in method may extend another class.
    """

    what: str
    group: str
    package: str
    base: str
    built_in: Mapping[str, str]

    def entries(self) -> dict[str, str]:
        """Each name's "module:Class". An installed package can't take over a built-in name."""
        installed = {point.name: point.value for point in entry_points(group=self.group)}
        return {**self.built_in, **installed, **self.built_in}

    def load(self, method: str | type) -> Any:
        """The class for a name, a "package.module:Class" or a class.

        This imports what it is given, so text from a dataset must be among `entries` first.
        """
        found = method if isinstance(method, type) else self._import(self._path(method))
        base = self._import(self.base)
        extends = isinstance(found, type) and issubclass(found, base)
        if not (extends or self.name_of(method) in self.built_in):
            raise DatasetFactoryError(
                f"{method} is no {self.what}: it must extend {base.__module__}.{base.__name__}."
            )
        return found

    def name_of(self, method: str | type) -> str:
        """The name under which results are kept: the table's, or else "module:Class"."""
        if isinstance(method, str) and ":" not in method:
            return method
        path = method if isinstance(method, str) else f"{method.__module__}:{method.__qualname__}"
        names = (n for n, entry in self.entries().items() if path in (entry, self.package + entry))
        return next(names, path)

    def _path(self, method: str) -> str:
        if ":" in method:
            return method
        entries = self.built_in if method in self.built_in else self.entries()
        check_choice(method, entries, self.what)
        return entries[method]

    def _import(self, path: str) -> Any:
        module, _, name = path.partition(":")
        try:
            return getattr(import_module(module, self.package), name)
        except (ImportError, AttributeError, ValueError) as error:
            raise DatasetFactoryError(
                f"The {self.what} {path} can't be imported ({error}). Install its package, or put "
                "its folder on PYTHONPATH."
            ) from error
