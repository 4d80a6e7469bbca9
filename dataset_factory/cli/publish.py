"""The `publish` command."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

import dataset_factory as api

from .app import app
from .options import Configs, Json, Readable, Repo, WithImages, without_json
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..operations.publish import Publication


def _flag(name: str, summary: str) -> typer.models.OptionInfo:
    return typer.Option(f"--{name}", help=summary)


@app.command()
def publish(
    path: Readable,
    repo: Repo,
    config: Configs = None,
    public: Annotated[bool, _flag("public", "Let everyone read the repository.")] = False,
    with_images: WithImages = False,
    license: Annotated[
        str | None, typer.Option(metavar="ID", help="The licence, such as cc-by-4.0.")
    ] = None,
    license_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --license other: its name.")
    ] = None,
    license_link: Annotated[
        str | None, typer.Option(metavar="URL", help="With --license other: where its terms are.")
    ] = None,
    tag: Annotated[str | None, typer.Option(help="A name for this release, such as v1.0.")] = None,
    overwrite: Annotated[
        bool, _flag("overwrite", "Replace another dataset, or someone else's config, on the Hub.")
    ] = False,
    prune: Annotated[
        bool, _flag("prune", "Remove configs on the Hub that are not being published.")
    ] = False,
    dry_run: Annotated[bool, _flag("dry-run", "List files and sizes, and upload nothing.")] = False,
    json: Json = False,
) -> None:
    """Validate a dataset and upload it to the Hugging Face Hub."""
    os.environ.setdefault("USE_TORCH", "0")  # `datasets` would spend seconds on importing it
    result = api.publish(**without_json(locals()))
    if json:
        print_json(result)
    else:
        _print_publication(result)


def _print_publication(result: "Publication") -> None:
    files = [file for file in result.files if result.dry_run or file.action != "unchanged"]
    if files:
        print_table(
            ["file", "size", "action"], [[f.path, file_size(f.size), f.action] for f in files]
        )
    where = f"{result.url} ({'public' if result.public else 'private'})"
    if not any(file.action != "unchanged" for file in files):
        print(f"{where} is up to date.")
    else:
        verb = "Would upload" if result.dry_run else "Uploaded"
        print(f"{verb} {file_size(result.upload_bytes)} to {where}.")
    if result.kept_configs:
        print(f"Other configs there stay: {', '.join(result.kept_configs)}.")


def file_size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"
