"""Turn a function's parameter into an argument or an option, and the user's words into a value."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import click

from ..schemas.flags import JOINED, flag_of
from .declarations import Parameter

_LISTS = {"Sequence", "Iterable", "Collection", "list"}


def argument(parameter: Parameter, word: str) -> click.Argument:
    """`word` stands for it in the usage line, such as `DIR`, `[B]` or `[ID]...`."""
    return click.Argument(
        [parameter.name],
        metavar=word,
        required=not word.startswith("["),
        nargs=-1 if word.endswith("...") else 1,
        callback=partial(_value, parameter),
    )


def option(parameter: Parameter) -> click.Option:
    """Its value is None unless it is given, so that the function's own default applies."""
    types, default = parameter.types, parameter.default
    flag = flag_of(parameter.name, repeats=bool(types & _LISTS))
    if types == {"bool"}:
        flags = flag if default is False else f"{flag}/--no-{flag[2:]}"
        return click.Option(
            [flags, parameter.name], is_flag=True, default=None, help=parameter.help
        )
    repeats = bool(types & {*_LISTS, "Mapping"}) and parameter.name not in JOINED
    shown = ", ".join(map(str, default)) if isinstance(default, tuple) else default
    notes = ["May be repeated."] * repeats + [f"[default: {shown}]"] * (shown not in (None, ""))
    return click.Option(
        [flag, parameter.name],
        metavar=_placeholder(parameter, flag),
        multiple=repeats,
        required=parameter.required,
        callback=partial(_value, parameter),
        help=" ".join([parameter.help, *notes]),
    )


def _placeholder(parameter: Parameter, flag: str) -> str:
    if parameter.name in JOINED:
        return "N,N"
    if "Mapping" in parameter.types:
        return "[METHOD=]NAME" if parameter.takes_one else "KEY=VALUE"
    if "str" in parameter.types or not (forms := _forms(parameter)):
        return flag.rpartition("-")[2].upper()
    return "|".join(forms)


def _forms(parameter: Parameter) -> list[str]:
    numbers = {"int": "N", "float": "NUMBER"}
    return [*(numbers[kind] for kind in numbers if kind in parameter.types), *parameter.choices]


def _value(parameter: Parameter, context: click.Context, _: click.Parameter, given: Any) -> Any:
    if given is None or given == ():
        return None
    if parameter.name in JOINED:
        return [_typed(parameter, word) for word in given.replace(",", " ").split()]
    if isinstance(given, str):
        return _typed(parameter, given)
    if "Mapping" in parameter.types:
        for_all = parameter.takes_one and len(given) == 1 and "=" not in given[0]
        return given[0] if for_all else _pairs(given, parameter.name == "settings")
    values = [_typed(parameter, word) for word in given]
    return values[0] if len(values) == 1 and parameter.takes_one else values


def _typed(parameter: Parameter, word: str) -> object:
    if word in parameter.choices or "str" in parameter.types or not _forms(parameter):
        return word
    for kind in (int, float):
        if kind.__name__ in parameter.types:
            with suppress(ValueError):
                return kind(word)
    words = {"N": "a whole number", "NUMBER": "a number"}
    wanted = " or ".join(words.get(form, form) for form in _forms(parameter))
    raise click.BadParameter(f"give {wanted}, not {word!r}")


def _pairs(given: Sequence[str], as_keywords: bool) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given:
        key, equals, value = pair.partition("=")
        key = key.strip().replace("-", "_") if as_keywords else key
        if not (key and equals):
            raise click.BadParameter(f"give KEY=VALUE, not {pair!r}")
        if pairs.setdefault(key, value) != value:
            raise click.BadParameter(f"{key} has two values")
    return pairs
