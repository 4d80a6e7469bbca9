"""Run a command that a manifest holds. The manifest may be a stranger's.

Nothing is given to a shell. The options become arguments of one of a few functions, each of which
works on the dataset itself. Options that would import a module, or read or write a local file, are
refused.
"""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ...folder import Folder
from ...folder.annotated import ANNOTATOR_FILE, annotator_header
from ...schemas.errors import DatasetFactoryError
from ...schemas.remake import INCIDENTAL, Command

#: What may remake a config of each kind, and what may measure each evaluator's result.
_MAKERS = {"noise": "noise", "annotation": "annotate", "fill": "fill"}
_MEASURERS = {
    "accuracy": "accuracy",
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
    made = record.provenance
    known: dict[str, Any] = {}
    if made.kind == "annotation":
        method, known = str(made.command.options.get("method")), {"name": config}
        if ":" in method and ANNOTATOR_FILE in record.extras:
            from ...annotators.own_methods import trusted_class

            file = folder.path(record.extras[ANNOTATOR_FILE])
            with suppress(DatasetFactoryError):  # `_checked` refuses a method that is still text
                if annotator_header(file)[1].get("method") == method:
                    known["method"] = trusted_class(method, file.read_bytes())
    return _call(made.command, _MAKERS.get(made.kind), folder, device, known)


def measurer(folder: Folder, evaluator: str, command: Command, device: str) -> Call:
    """The call that measures a result again."""
    return _call(command, _MEASURERS.get(evaluator), folder, device, {})


def _call(
    command: Command, allowed: str | None, folder: Folder, device: str, known: dict[str, Any]
) -> Call:
    """`known` are arguments that we have worked out ourselves, and so needn't check."""
    if (command.name, command.arguments) != (allowed, ("DIR",)):
        raise DatasetFactoryError("It is not made by a command that `refresh` runs.")
    function = command.name.replace(" ", "_")
    operation = getattr(import_module(f"..{function}", __package__), function)
    parameters = dict(list(inspect.signature(operation).parameters.items())[1:])
    arguments = {
        name: _checked(name, value, parameters.get(name))
        for name, value in command.options.items()
        if name not in known
    }
    arguments |= known | ({"device": device} if "device" in parameters else {})
    try:
        inspect.signature(operation).bind(folder.root, **arguments)
    except TypeError as error:
        raise DatasetFactoryError(f"Its command is incomplete: {error}.") from None
    return partial(operation, folder.root, **arguments)


def _checked(name: str, value: Any, parameter: inspect.Parameter | None) -> Any:
    """The value in its parameter's type. Formats 1 and 2 stored numbers as text."""
    if parameter is None or name in INCIDENTAL or parameter.kind is parameter.VAR_KEYWORD:
        raise DatasetFactoryError(f"Its option {name!r} is not one that decides a result.")
    words = [str(item) for item in (value if isinstance(value, list) else [value])]
    if name in ("method", "methods") and any(":" in word for word in words):
        raise DatasetFactoryError("It names a method outside this package, which is code.")
    if _takes_files(parameter.annotation):
        if not (isinstance(value, str) and _is_no_file(name, value)):
            raise DatasetFactoryError("It names a local file.")
        return value
    try:
        kind = TypeAdapter(parameter.annotation, config=ConfigDict(arbitrary_types_allowed=True))
        typed = kind.validate_python(value)
        return list(typed) if isinstance(value, list) else typed
    except ValidationError:
        raise DatasetFactoryError(f"Its option {name!r} can't be {value!r}.") from None


def _takes_files(annotation: Any) -> bool:
    return annotation is Path or any(map(_takes_files, get_args(annotation)))


def _is_no_file(name: str, word: str) -> bool:
    if name not in _WORDS or word == name.upper() or not re.fullmatch(_WORDS[name], word):
        return False
    return _WORDS[name] != _MODEL or not Path(word).exists()
