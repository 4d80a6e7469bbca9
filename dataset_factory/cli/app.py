"""The command groups, and the arguments that many commands share."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="Make, check, score and publish attribute datasets for zero-shot learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _group(name: str, summary: str) -> typer.Typer:
    group = typer.Typer(help=summary, no_args_is_help=True)
    app.add_typer(group, name=name)
    return group


import_app = _group("import", "Make a dataset from CUB, your own images or xlsa17 files.")
evaluate_app = _group("evaluate", "Score a config's labels.")
export_app = _group("export", "Write a config in another format.")

Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The dataset folder.")]
Readable = Annotated[str, typer.Argument(metavar="DIR", help="A dataset folder or a Hub id.")]
ConfigName = Annotated[str, typer.Option("--config", help="The config to read.")]
Seed = Annotated[int, typer.Option(min=0, help="The random seed.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]


def parse_groups(text: str) -> list[int]:
    """The value of `--seen-groups`."""
    try:
        return [int(group) for group in text.replace(",", " ").split()]
    except ValueError:
        raise typer.BadParameter("give numbers, such as 1,2", param_hint="--seen-groups") from None
