"""The `publish`, `pull`, `join`, `report`, `export coco` and `export clevr` commands."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import dataset_factory as api

from .app import app, export_app
from .inspecting import print_info
from .options import (
    ConfigName,
    Json,
    Readable,
    without_json,
)
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..export_folder import Export
    from ..operations.publish import Publication

Repo = Annotated[str, typer.Argument(metavar="USER/REPO", help="The dataset's id on the Hub.")]
NewFolder = Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")]
Configs = Annotated[
    list[str] | None, typer.Option("--config", help="Only this config. May be repeated.")
]
WithImages = Annotated[
    bool, typer.Option("--with-images", help="Include imported photos, which stay out by default.")
]


def _flag(name: str, summary: str) -> typer.models.OptionInfo:
    return typer.Option(f"--{name}", help=summary)


@app.command()
def report(
    path: Readable,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The page. [default: DIR/report.html]")
    ] = None,
    config: Configs = None,
    with_images: WithImages = False,
    json: Json = False,
) -> None:
    """Write one self-contained HTML page about a dataset."""
    result = api.report(path, out=out, config=config, with_images=with_images)
    if json:
        print_json(result)
    else:
        print(f"Wrote {result.path} ({_size(result.size_bytes)}, {result.images:,} images).")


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


@app.command()
def pull(repo: Repo, path: NewFolder, config: Configs = None, json: Json = False) -> None:
    """Download a published dataset into a folder. USER/REPO@TAG names a release."""
    print_info(api.pull(repo, path, config=config), json)


@app.command()
def join(
    source: Annotated[str, typer.Argument(help="The labels: a Hub id or a dataset folder.")],
    photos: Annotated[Path, typer.Argument(help="Your folder of the photos, or CUB's .tgz.")],
    path: NewFolder,
    json: Json = False,
) -> None:
    """Join published labels to your copy of their photos."""
    print_info(api.join(source, photos, path), json)


@export_app.command()
def coco(
    path: Readable, out: NewFolder, config: ConfigName = "default", json: Json = False
) -> None:
    """Write images, boxes and masks in COCO's format."""
    _print_export(api.export_coco(path, out, config=config), json)


@export_app.command()
def clevr(
    path: Readable, out: NewFolder, config: ConfigName = "default", json: Json = False
) -> None:
    """Write images and CLEVR's scene files, with relationships."""
    _print_export(api.export_clevr(path, out, config=config), json)


def _print_export(result: "Export", json: bool) -> None:
    if json:
        print_json(result)
    else:
        rows = [[split, s.images, s.objects, s.file] for split, s in result.splits.items()]
        print_table(["split", "images", "objects", "file"], rows)


def _print_publication(result: "Publication") -> None:
    files = [file for file in result.files if result.dry_run or file.action != "unchanged"]
    if files:
        print_table(["file", "size", "action"], [[f.path, _size(f.size), f.action] for f in files])
    where = f"{result.url} ({'public' if result.public else 'private'})"
    if not any(file.action != "unchanged" for file in files):
        print(f"{where} is up to date.")
    else:
        verb = "Would upload" if result.dry_run else "Uploaded"
        print(f"{verb} {_size(result.upload_bytes)} to {where}.")
    if result.kept_configs:
        print(f"Other configs there stay: {', '.join(result.kept_configs)}.")


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"
