"""The `dataset-factory` command. Each subcommand is derived from the function of its name."""

import atexit
import gc
import io
import sys
from typing import Any

import click

from .. import COMMANDS
from ..parallel.progress import handler
from ..schemas.errors import DatasetFactoryError
from ..schemas.flags import command_words
from .declarations import Declaration
from .flags import FlagFormatter, with_flags
from .running import Command

#: The headings of `--help`, in order. A function's docstring names the one that it stands under.
JOBS = ("Make a dataset", "Label", "Curate", "Measure", "Share", "Check")
_GROUPS = {
    "import": "Bring in photos, CUB or xlsa17 files, or your scores or labels.",
    "evaluate": "Score a config's labels.",
    "export": "Write a config in another format.",
}


class Group(click.Group):
    """The commands that begin with some words. Only those that are asked for are read."""

    def __init__(self, words: tuple[str, ...], summary: str, **settings: Any) -> None:
        super().__init__(help=summary, no_args_is_help=True, **settings)
        self.words = words
        found = {command_words(name): name for name in COMMANDS}
        self.functions = {
            whole[len(words) :]: name
            for whole, name in found.items()
            if whole[: len(words)] == words
        }
        # click lists these names, and suggests one for a typo. `get_command` makes the commands.
        self.commands = dict.fromkeys((words[0] for words in self.functions), self)

    def get_command(self, ctx: click.Context | None, cmd_name: str) -> click.Command | None:
        if (cmd_name,) in self.functions:
            return Command(Declaration(self.functions[cmd_name,]))
        if cmd_name in _GROUPS and not self.words:
            return Group((cmd_name,), _GROUPS[cmd_name])
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        declared = {" ".join(words): Declaration(name) for words, name in self.functions.items()}
        width = max(map(len, declared))
        for job in JOBS:
            if rows := [(w.ljust(width), d.summary) for w, d in declared.items() if d.job == job]:
                with formatter.section(job):
                    formatter.write_dl(sorted(rows))


app = Group(
    (),
    "Make, label, curate, score and publish attribute datasets.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def command_for(words: list[str]) -> click.Command:
    """The command that a line such as `import folder photos shoes` runs, or else its group."""
    command: click.Command = app
    for word in words[:2]:
        if isinstance(command, Group):
            command = command.get_command(None, word) or command
    return command


def main() -> None:
    # Left alone, the collector scans the objects of PyTorch and pandas again and again while they
    # are imported, and once more at exit: about a second of every command.
    gc.set_threshold(200_000, 50, 50)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write `suggest > next.txt` in a code page that lacks most of the letters.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    command = command_for(sys.argv[1:])
    handler.setFormatter(FlagFormatter(command))
    try:
        app(prog_name="dataset-factory")
    except (DatasetFactoryError, OSError) as error:
        sys.exit(f"Error: {with_flags(str(error), command)}")
