"""The call that made a config or a result, as the manifest records it."""

import inspect
import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from .flags import JOINED, command_words, flag_of

#: Parameters that say where the work runs or where it goes, and not what comes of it.
INCIDENTAL = {"device", "ray", "workers", "overwrite"}


@dataclass(frozen=True)
class Command:
    """A command such as "evaluate gzsl", with the values of its function's parameters.

    `arguments` are placeholders for the leading parameters, such as "DIR". `options` holds the
    others that differ from their defaults. Iterating gives the words of the command line.
    """

    name: str = ""
    arguments: tuple[str, ...] = ()
    options: dict[str, JsonValue] = field(default_factory=dict)

    def __iter__(self) -> Iterator[str]:
        yield from (*self.name.split(), *self.arguments)
        for name, value in self.options.items():
            flag = flag_of(name)
            if isinstance(value, bool):
                yield flag if value else f"--no-{flag[2:]}"
            elif isinstance(value, dict):
                for key, item in value.items():
                    yield from (
                        flag,
                        f"{key}={item if isinstance(item, str) else json.dumps(item)}",
                    )
            elif isinstance(value, list) and name in JOINED:
                yield from (flag, ",".join(map(str, value)))
            else:
                items = value if isinstance(value, list) else [value]
                yield from (word for item in items for word in (flag, str(item)))

    def __str__(self) -> str:
        """The line for a shell, without control characters, which could disguise it."""
        text = shlex.join(("dataset-factory", *self)) if self else ""
        return "".join(letter if letter.isprintable() else " " for letter in text)

    def __bool__(self) -> bool:
        return bool(self.name)

    def __hash__(self) -> int:
        return hash(frozenset(self))


#: Stands for work that no command repeats. It is false, and prints as nothing.
NO_COMMAND = Command()


def remake_command(operation: Callable[..., Any], *words: str, **arguments: Any) -> Command:
    """Record a call of `operation`, so that the card can show it and `refresh` can repeat it.

    `words` stand for its leading arguments, such as "DIR". `arguments` must hold all its other
    parameters, so that a new option can't be forgotten. Give every local file as a `Path`. The
    record is published, so it holds the parameter's name in capitals in place of the path.
    """
    options: dict[str, Any] = {}
    for parameter in list(inspect.signature(operation).parameters.values())[len(words) :]:
        if parameter.name in INCIDENTAL:
            continue
        name, value = parameter.name, arguments[parameter.name]
        if parameter.kind is parameter.VAR_KEYWORD:
            name, value = "settings", {**options.get("settings", {}), **value}
        if value not in (None, parameter.default, [], (), {}):
            options[name] = _without_paths(name, value)
    return Command(" ".join(command_words(operation.__name__)), words, options)


def _without_paths(name: str, value: object) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_paths(key, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        names = [f"{name}_{number}" for number in range(1, len(value) + 1)]
        return list(map(_without_paths, names if len(value) > 1 else [name], value))
    if isinstance(value, Path):
        return name.upper()
    return value if value is None or type(value) in (bool, int, float) else str(value)
