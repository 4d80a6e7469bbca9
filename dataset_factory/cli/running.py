"""A command: parse its options, call its function, and print the result."""

import inspect
import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import click

import dataset_factory

from ..annotators.registry import METHODS
from .declarations import Declaration
from .flags import with_flags
from .options import argument, option

#: Parameters that are no options, because `_supply` gives them their values.
_SUPPLIED = {"strict", "on_ready", "wait"}


class Command(click.Command):
    def __init__(self, declared: Declaration) -> None:
        self.declared, count = declared, len(declared.arguments)
        leading, others = declared.parameters[:count], declared.parameters[count:]
        params = [
            *map(argument, leading, declared.arguments),
            *(option(parameter) for parameter in others if parameter.name not in _SUPPLIED),
            click.Option(["--json"], is_flag=True, help="Print one JSON object instead of text."),
        ]
        methods = f"Methods: {', '.join(METHODS)}." if declared.name == "annotate" else None
        super().__init__(declared.name, params=params, help=declared.description, epilog=methods)

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The description and the arguments, in which parameters are named as on this line."""
        words = dict(zip(self.declared.parameters, self.declared.arguments, strict=False))
        self.help = with_flags(self.declared.description, self)
        for param in self.params:
            if isinstance(param, click.Option):
                param.help = with_flags(param.help or "", self)
        super().format_help_text(ctx, formatter)
        if words:
            with formatter.section("Arguments"):
                formatter.write_dl([(word, with_flags(p.help, self)) for p, word in words.items()])

    def invoke(self, ctx: click.Context) -> None:
        given = {name: value for name, value in ctx.params.items() if value is not None}
        as_json = given.pop("json")
        given |= _supply(self.declared.name, given, as_json)
        result = _call(getattr(dataset_factory, self.declared.name), given)
        if result is None:
            return
        given["command"] = self.declared.name.replace("_", " ")
        if as_json:
            _print_json(_call(result.as_json, given))
        elif text := _call(result.describe, given):
            print(text.removesuffix("\n"))
        if _call(result.failed, given):
            ctx.exit(1)


def _supply(command: str, given: Mapping[str, Any], as_json: bool) -> dict[str, Any]:
    """The few things that differ between a command and a call from Python."""
    match command:
        case "validate":
            return {"strict": not as_json}
        case "review":
            return {"on_ready": partial(_announce, as_json), "wait": True}
        case "sweep" if given.get("gzsl") == "none":
            return {"gzsl": ()}
        case "publish":
            os.environ.setdefault("USE_TORCH", "0")  # `datasets` would spend seconds importing it
    return {}


def _call(function: Callable[..., Any], given: Mapping[str, Any]) -> Any:
    """Call a function with those of the values that it has parameters for."""
    parameters = inspect.signature(function).parameters
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    return function(**{k: value for k, value in given.items() if takes_all or k in parameters})


def _print_json(result: object) -> None:
    """Print a dataclass, a pydantic model or plain data. NaN becomes null."""
    from pydantic_core import to_json

    print(json.dumps(json.loads(to_json(result, inf_nan_mode="null")), indent=2))


def _announce(as_json: bool, url: str) -> None:
    text = f"Open {url}\nEvery answer is saved at once. Ctrl-C stops the server."
    print(json.dumps({"url": url}) if as_json else text, flush=True)
