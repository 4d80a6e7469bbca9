"""The report: one HTML page that needs no other file."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..folder import Folder
from ..parallel.progress import bar
from ..parallel.threads import thread_map
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT, SPLITS, Manifest
from . import config_view, results
from .pictures import data_uri, encode, rows_by_id, thumbnail
from .tiles import Tiles, gallery_ids

#: The longer sides of all thumbnails, squared and summed. That comes to about 7 MB of photos.
_PIXELS = 36e6
_EDGES = (64, 320)


class Page(NamedTuple):
    html: str
    images: int


class Balance(NamedTuple):
    """A class's rows by split."""

    name: str
    seen: bool
    counts: dict[str, int]


def render_report(folder: Folder, shown: Manifest, images: bool) -> Page:
    """The page about the configs in `shown`. Without `images`, it holds no pixel of any."""
    source = folder.labels(DEFAULT) if DEFAULT in folder.manifest.configs else None
    first = source or folder.labels(next(iter(shown.configs)))
    pictured = [name for name, config in shown.configs.items() if "image" in config.columns]
    ids = gallery_ids(first) if images and pictured else []
    views, tiles = [], {}
    for name in shown.configs:
        labels = source if source and name == DEFAULT else folder.labels(name)
        views.append(_view(folder, name, labels))
        tiles[name] = _tiles(folder, name, Tiles(folder, name, labels, source), ids)
    wanted = {tile["id"] for found in tiles.values() for tile in _all_tiles(found)}
    thumbnails = _thumbnails(folder, pictured[0], wanted) if ids else {}
    plot = shown.assets.get("sweep")
    html = _template().render(
        manifest=shown,
        rows=len(first),
        views=views,
        pictured=bool(ids),
        withheld=bool(pictured) and not images,
        walr=results.WALR,
        configs=results.config_table(shown),
        tables=[*results.quality_tables(shown), *results.evaluator_tables(shown)],
        sweep=results.sweep_table(shown),
        sweep_plot=plot and data_uri(folder.path(plot).read_bytes()),
        balance=_balance(shown, first),
        data={
            "classes": [[record.name, record.seen] for record in shown.classes],
            "images": thumbnails,
            "configs": tiles,
        },
    )
    return Page(html, len(thumbnails))


def _template() -> Any:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html")


def _view(folder: Folder, name: str, labels: Labels) -> dict[str, Any]:
    config = folder.manifest.config(name)
    return {
        "name": name,
        "description": config.provenance.description,
        "command": results.command(config),
        "grid": config_view.attribute_grid(folder.manifest.vocabulary_of(name), labels),
        "attributes": config_view.attribute_table(config),
        "audit": config_view.audit_table(config),
        "curves": config_view.curves(config),
    }


def _tiles(folder: Folder, name: str, tiles: Tiles, ids: Sequence[str]) -> dict[str, Any]:
    return {
        "attributes": config_view.captions(folder.manifest.vocabulary_of(name)),
        "gallery": tiles.gallery(ids) if ids else [],
        "suspects": tiles.suspects() if ids else [],
        "top": tiles.top(),
        "heat": config_view.heat_map(folder, name),
    }


def _all_tiles(found: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from (*found["gallery"], *found["suspects"])
    for attribute in found["top"]:
        yield from attribute["tiles"]


def _thumbnails(folder: Folder, config: str, ids: Collection[str]) -> dict[str, list[Any]]:
    """By id, a JPEG and the whole image's size. The more there are, the smaller each is."""
    edge = int(np.clip((_PIXELS / len(ids)) ** 0.5, *_EDGES))

    def shrink(row: dict[str, Any]) -> tuple[str, list[Any]]:
        small = thumbnail(row["image"]["bytes"], edge, row["id"])
        return row["id"], [data_uri(encode(small.image, 78), "jpeg"), *small.size]

    found = {}
    with bar("Making thumbnails", len(ids)) as advance:
        for name, made in thread_map(shrink, rows_by_id(folder, config, ids, ["image"])):
            found[name] = made
            advance(1)
    return found


def _balance(manifest: Manifest, labels: Labels) -> list[Balance]:
    counts = {
        split: np.bincount(labels.label[labels.split == split], minlength=len(manifest.classes))
        for split in SPLITS
    }
    return [
        Balance(record.name, record.seen, {split: int(n[index]) for split, n in counts.items()})
        for index, record in enumerate(manifest.classes)
    ]
