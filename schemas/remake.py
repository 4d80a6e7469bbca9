"""The command line that remakes a config, derived from the arguments of its function."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

#: Flags that are not their parameter's name with dashes.
_FLAGS = {
    "source": "from",
    "settings": "set",
    "methods": "method",
    "kinds": "kind",
    "signature_weight": "lambda",
}
#: Parameters that say where the work runs or where it goes, and not what comes of it.
_INCIDENTAL = {"device", "ray", "workers", "overwrite"}
#: Lists that are one word with commas. Others repeat their flag.
_JOINED = {"seen_groups"}


def remake_command(operation: Callable[..., Any], *words: str, **arguments: Any) -> tuple[str, ...]:
    """The words after `dataset-factory` that call `operation` alike.

    `words` stand for its leading arguments, such as "DIR". `arguments` must hold all its other
    parameters, so that a new option can't be forgotten. Defaults are left out. Give every local
    file as a `Path`, which becomes a placeholder: its parameter's name in capitals.
    """
    parameters = list(inspect.signature(operation).parameters.values())[len(words) :]
    command = [*operation.__name__.replace("_", " ", 1).replace("_", "-").split(), *words]
    for parameter in parameters:
        if parameter.name in _INCIDENTAL:
            continue
        value = arguments[parameter.name]
        if parameter.kind is parameter.VAR_KEYWORD:
            command += _option("settings", value)
        elif value is not None and value != parameter.default:
            command += _option(parameter.name, value)
    return tuple(command)


def _option(name: str, value: object) -> Iterator[str]:
    flag = _FLAGS.get(name, name.replace("_", "-"))
    if isinstance(value, bool):
        yield f"--{flag}" if value else f"--no-{flag}"
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from (f"--{flag}", f"{key}={_word(key, item)}")
    elif isinstance(value, list | tuple) and name in _JOINED:
        yield from (f"--{flag}", ",".join(map(str, value)))
    elif isinstance(value, list | tuple):
        for number, item in enumerate(value, 1):
            yield from (f"--{flag}", _word(f"{name}_{number}" if len(value) > 1 else name, item))
    else:
        yield from (f"--{flag}", _word(name, value))


def _word(name: str, value: object) -> str:
    return name.upper() if isinstance(value, Path) else str(value)
