"""The library's messages name Python parameters. On the command line they name flags."""

import ast
import logging
import re
import shlex
import sys
from typing import Any

from typer.main import get_command

from .app import app

_PARAMETER = re.compile(r"`(\w+)(?:=([^`]+))?`")


def with_flags(message: str) -> str:
    """Turn `seed`, `overwrite=True` or `device="cpu"` into the running command's flags."""
    command: Any = get_command(app)
    for word in sys.argv[1:3]:
        command = getattr(command, "commands", {}).get(word, command)
    options = {p.name: p for p in command.params if p.param_type_name == "option"}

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
    def format(self, record: logging.LogRecord) -> str:
        message = super().format(record)
        return with_flags(message) if "`" in message else message
