"""The command groups."""

import typer

app = typer.Typer(
    help="Make, label, curate, score and publish attribute datasets.",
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


import_app = _group("import", "Bring in photos, CUB or xlsa17 files, or your scores or labels.")
evaluate_app = _group("evaluate", "Score a config's labels.")
export_app = _group("export", "Write a config in another format.")
