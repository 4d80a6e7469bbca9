"""Name tables whose entries are imported on first use, so that listing them costs nothing."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from .errors import check_choice


def load_entry(table: Mapping[str, str], name: str, what: str, package: str) -> Any:
    """The class that `table` gives for `name` as "module.Class" within `package`."""
    check_choice(name, table, what)
    module, _, class_name = table[name].partition(".")
    return getattr(import_module(f".{module}", package), class_name)
