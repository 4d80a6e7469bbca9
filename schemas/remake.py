"""The command line that remakes a config, derived from the arguments of its function, and back."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from inspect import Parameter
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from .errors import DatasetFactoryError
from .flags import JOINED, command_words, flag_of

#: Parameters that say where the work runs or where it goes, and not what comes of it.
_INCIDENTAL = {"device", "ray", "workers", "overwrite"}


def remake_command(operation: Callable[..., Any], *words: str, **arguments: Any) -> tuple[str, ...]:
    """The words after `dataset-factory` that call `operation` alike.

    `words` stand for its leading arguments, such as "DIR". `arguments` must hold all its other
    parameters, so that a new option can't be forgotten. Defaults are left out. Give every local
    file as a `Path`, which becomes a placeholder: its parameter's name in capitals.
    """
    parameters = list(inspect.signature(operation).parameters.values())[len(words) :]
    command = [*command_words(operation.__name__), *words]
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
    flag = flag_of(name)[2:]
    if isinstance(value, bool):
        yield f"--{flag}" if value else f"--no-{flag}"
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from (f"--{flag}", f"{key}={_word(key, item)}")
    elif isinstance(value, list | tuple) and name in JOINED:
        yield from (f"--{flag}", ",".join(map(str, value)))
    elif isinstance(value, list | tuple):
        for number, item in enumerate(value, 1):
            yield from (f"--{flag}", _word(f"{name}_{number}" if len(value) > 1 else name, item))
    else:
        yield from (f"--{flag}", _word(name, value))


def _word(name: str, value: object) -> str:
    return name.upper() if isinstance(value, Path) else str(value)


def arguments_of(operation: Callable[..., Any], options: Sequence[str]) -> dict[str, Any]:
    """The inverse of `remake_command`: the keyword arguments for the words after the leading ones.

    A flag that is no parameter is one of the `settings`. Values are text, numbers and booleans.
    """
    parameters = dict(list(inspect.signature(operation).parameters.items())[1:])
    names = {flag_of(name)[2:]: name for name in parameters}
    arguments: dict[str, Any] = {}
    for flag, value in _flags_and_values(options):
        if (name := names.get(flag)) is None and "settings" in parameters:
            name, value = "settings", f"{flag.replace('-', '_')}={value}"
        if name is None or name in _INCIDENTAL or parameters[name].kind is Parameter.VAR_KEYWORD:
            raise DatasetFactoryError(f"Its option {flag!r} is not one that decides a result.")
        kinds = _kinds(parameters[name].annotation)
        if name == "settings":
            key, _, setting = str(value).partition("=")
            arguments.setdefault(name, {})[key] = setting
        elif kinds & {Sequence, Iterable} and Path not in kinds:
            items = str(value).split(",") if name in JOINED else [value]
            arguments.setdefault(name, []).extend(_typed(item, kinds, flag) for item in items)
        else:
            arguments[name] = _typed(value, kinds, flag)
    if lacking := [n for n, p in parameters.items() if _is_required(p) and n not in arguments]:
        raise DatasetFactoryError(f"Its command lacks {lacking[0]}.")
    return arguments


def takes_files(parameter: Parameter) -> bool:
    return Path in _kinds(parameter.annotation)


def _is_required(parameter: Parameter) -> bool:
    return parameter.default is Parameter.empty and parameter.kind is not Parameter.VAR_KEYWORD


def _flags_and_values(options: Sequence[str]) -> Iterator[tuple[str, str | bool]]:
    words = list(options)
    while words:
        if not (flag := words.pop(0)).startswith("--"):
            raise DatasetFactoryError(f"Its command has the stray word {flag!r}.")
        if words and not words[0].startswith("--"):
            yield flag[2:], words.pop(0)
        else:
            yield flag[2:].removeprefix("no-"), not flag.startswith("--no-")


def _kinds(annotation: Any) -> set[Any]:
    """The classes that an annotation is made of."""
    if get_origin(annotation) is Literal:
        return {str}
    inner = [_kinds(argument) for argument in get_args(annotation)]
    return {get_origin(annotation) or annotation}.union(*inner)


def _typed(value: str | bool, kinds: set[Any], flag: str) -> object:
    for kind in [bool] if isinstance(value, bool) else [int, float, str]:
        if kind in kinds:
            with suppress(ValueError):
                return kind(value)
    raise DatasetFactoryError(f"Its option {flag!r} can't be {value!r}.")
