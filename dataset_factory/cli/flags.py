"""Messages name Python parameters. On the command line, show the flags in their place."""

import ast
import logging
import re
import shlex

import click

_PARAMETER = re.compile(r"`(\w+)(?:=([^`]+))?`")


def with_flags(message: str, command: click.Command) -> str:
    """Turn `seed`, `overwrite=True` or `device="cpu"` into a command's flags."""
    options = {p.name: p for p in command.params if isinstance(p, click.Option)}

    def flag(found: re.Match[str]) -> str:
        name, text = found.groups()
        if (option := options.get(name)) is None:
            return found[0]
        if text is None:
            return option.opts[0]
        if option.is_flag:
            if text != "False":
                return option.opts[0]
            return next(iter(option.secondary_opts), f"no {option.opts[0]}")
        return " ".join(f"{option.opts[0]} {word}" for word in _words(text))

    return _PARAMETER.sub(flag, message)


def _words(text: str) -> list[str]:
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):  # a placeholder, such as FILE
        return [text]
    return [shlex.quote(str(item)) for item in (value if isinstance(value, list) else [value])]


class FlagFormatter(logging.Formatter):
    """Shows the flags of the command that is running in notes, whichever thread logs them."""

    def __init__(self, command: click.Command) -> None:
        super().__init__()
        self._command = command

    def format(self, record: logging.LogRecord) -> str:
        return with_flags(super().format(record), self._command)
