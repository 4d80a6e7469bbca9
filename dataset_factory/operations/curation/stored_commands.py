"""Running a command that a manifest holds. The manifest may be a stranger's.

Nothing is given to a shell. The words become arguments of one of a few functions, each of which
works on the dataset itself. Words that would import a module, or read or write a local file, are
refused.
"""

import inspect
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from ...folder import Folder
from ...folder.annotated import ANNOTATOR_FILE, annotator_header
from ...schemas.errors import DatasetFactoryError
from ...schemas.remake import arguments_of, takes_files

#: What may remake a config of each kind, and what may measure each evaluator's result.
_MAKERS = {"noise": "noise", "annotation": "annotate", "fill": "fill"}
_MEASURERS = {
    "audit": "audit",
    "attributes": "evaluate attributes",
    "gzsl": "evaluate gzsl",
    "forest": "evaluate forest",
}
#: Parameters that take a file or a word, each with the words that are no files.
_MODEL = r"\w[\w.-]*(/\w[\w.-]*)?"
_WORDS = {
    "backbone": _MODEL,
    "text_model": _MODEL,
    "signatures": "scores|labels",
    "attributes": "all|seen|novel|compound",
}

Call = Callable[[], object]


def remaker(folder: Folder, config: str, device: str) -> Call:
    """The call that makes a config again."""
    record = folder.manifest.config(config)
    operation, arguments = _parsed(record.provenance.command, _MAKERS.get(record.provenance.kind))
    if record.provenance.kind == "annotation":
        arguments["name"] = config
        if ":" in arguments.get("method", "") and ANNOTATOR_FILE in record.extras:
            from ...annotators.own_methods import trusted_class

            file = folder.path(record.extras[ANNOTATOR_FILE])
            with suppress(DatasetFactoryError):  # `_call` refuses a method that is still text
                _, header = annotator_header(file)
                if header.get("method") == arguments["method"]:
                    arguments["method"] = trusted_class(arguments["method"], file.read_bytes())
    return _call(operation, arguments, folder, device)


def measurer(folder: Folder, evaluator: str, command: Sequence[str], device: str) -> Call:
    """The call that measures a result again."""
    return _call(*_parsed(command, _MEASURERS.get(evaluator)), folder, device)


def _parsed(command: Sequence[str], name: str | None) -> tuple[Callable[..., Any], dict[str, Any]]:
    start = [*(name or "").split(), "DIR"]
    if name is None or list(command[: len(start)]) != start:
        raise DatasetFactoryError("It is not made by a command that `refresh` runs.")
    function = name.replace(" ", "_")
    operation = getattr(import_module(f"..{function}", __package__), function)
    return operation, arguments_of(operation, command[len(start) :])


def _call(
    operation: Callable[..., Any], arguments: dict[str, Any], folder: Folder, device: str
) -> Call:
    parameters = inspect.signature(operation).parameters
    for name, value in arguments.items():
        values = value if isinstance(value, list) else [value]
        if name in ("method", "methods") and any(isinstance(v, str) and ":" in v for v in values):
            raise DatasetFactoryError("It names a method outside this package, which is code.")
        if takes_files(parameters[name]) and not all(_is_word(name, str(v)) for v in values):
            raise DatasetFactoryError("It names a local file.")
    chosen = {"device": device} if "device" in parameters else {}
    return lambda: operation(folder.root, **arguments, **chosen)


def _is_word(name: str, value: str) -> bool:
    if name not in _WORDS or value == name.upper() or not re.fullmatch(_WORDS[name], value):
        return False
    return _WORDS[name] != _MODEL or not Path(value).exists()
