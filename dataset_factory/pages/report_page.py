"""The report: one HTML page that needs no other file."""

import base64
import zlib
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ..folder import Folder
from ..folder.annotated import scored_splits
from ..folder.objects import map_objects, objects_by_id
from ..folder.stored_photos import rows_by_id
from ..parallel.progress import bar
from ..parallel.threads import thread_map
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT, SPLITS, Manifest
from ..schemas.objects import Object
from ..schemas.vocabulary import positions
from . import config_view, quality, results
from .object_pictures import close_up
from .pictures import data_uri, encode, thumbnail
from .question_view import answer_counts
from .templating import template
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
        tiles[name] = Tiles(folder, name, labels, source)
    found = {name: _data(folder, name, t, first.ids, bool(ids)) for name, t in tiles.items()}
    suspects = {tile["id"] for data in found.values() for tile in data["suspects"]}
    top = [tile["id"] for data in found.values() for row in data["top"] for tile in row["tiles"]]
    wanted = list(dict.fromkeys([*ids, *top, *sorted(suspects)])) if ids else []
    for name, data in found.items():
        data["gallery"] = tiles[name].gallery(wanted) if wanted else []
    thumbnails = _thumbnails(folder, pictured[0], wanted, suspects) if wanted else {}
    plot = shown.assets.get("sweep")
    html = template(__package__, "report.html").render(
        manifest=shown,
        rows=len(first),
        views=views,
        accuracy=quality.sentences(shown),
        pictured=bool(ids),
        withheld=bool(pictured) and not images,
        walr=results.WALR,
        about_curves=results.CURVES,
        noisy=any(c.provenance.kind == "noise" for c in shown.configs.values()),
        configs=results.config_table(shown),
        tables=[*quality.tables(shown), *results.evaluator_tables(shown)],
        sweep=results.sweep_table(shown),
        sweep_plot=plot and data_uri(folder.path(plot).read_bytes()),
        balance=_balance(shown, first),
        data={
            "classes": [
                [record.name, record.seen] for record in shown.classes if shown.source.classified
            ],
            "images": thumbnails,
            "ids": first.ids.tolist(),
            "labels": first.label.tolist(),
            "sampled": ids,
            "configs": found,
        },
    )
    return Page(html, len(thumbnails))


def _view(folder: Folder, name: str, labels: Labels) -> dict[str, Any]:
    config = folder.manifest.config(name)
    return {
        "name": name,
        "description": config.provenance.description,
        "command": str(config.provenance.command),
        "stale": folder.manifest.stale_configs.get(name),
        "stale_results": folder.manifest.stale_results(name),
        "scored_splits": scored_splits(folder.manifest, labels),
        "compared": folder.manifest.zero_shot or config.provenance.kind not in ("source", "fill"),
        "answers": answer_counts(labels.attributes, folder.manifest.vocabulary_of(name)),
        "grid": config_view.attribute_grid(folder.manifest.vocabulary_of(name), labels),
        "attributes": config_view.attribute_table(config),
        "audit": config_view.audit_table(config),
        "curves": config_view.curves(config),
    }


def _data(
    folder: Folder, name: str, tiles: Tiles, ids: np.ndarray, pictured: bool
) -> dict[str, Any]:
    """What the page's script needs of a config.

    `positives` has a bit for each label of each row in `ids`, and `wrong` a bit for each row.
    """
    rows = positions(tiles.labels.ids, ids, "ids")  # A config may lack rows.
    positive, wrong = np.zeros((len(ids), len(tiles.labels.names)), bool), np.zeros(len(ids), bool)
    positive[rows], wrong[rows] = tiles.labels.attributes == 1, tiles.wrong_rows()
    return {
        "attributes": tiles.labels.names,
        "positives": _packed(positive),
        "wrong": _packed(wrong),
        "suspects": tiles.suspects() if pictured else [],
        "top": tiles.top(pictured),
        "heat": config_view.heat_map(folder, name) if folder.manifest.source.classified else None,
    }


def _packed(bits: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(np.packbits(bits, axis=-1).tobytes())).decode()


def _thumbnails(
    folder: Folder, config: str, ids: Collection[str], large: Collection[str]
) -> dict[str, list[Any]]:
    """By id, a JPEG and the whole image's size. The more there are, the smaller each is.

    Those in `large` have to be judged, so they keep the full edge.
    """
    edge = int(np.clip((_PIXELS / len(ids)) ** 0.5, *_EDGES))

    def shrink(row: dict[str, Any]) -> tuple[str, list[Any]]:
        small = thumbnail(
            row["image"]["bytes"], _EDGES[1] if row["id"] in large else edge, row["id"]
        )
        return row["id"], [data_uri(encode(small.image, 78), "jpeg"), *small.size]

    def outline(one: Object, photo: Image.Image) -> tuple[str, list[Any]]:
        small = close_up(one, photo, _EDGES[1] if one.id in large else edge, wide=True)
        return one.id, [data_uri(encode(small, 78), "jpeg"), *small.size]

    found = {}
    if folder.manifest.of_objects:
        objects = sorted(objects_by_id(folder, ids), key=lambda one: one.photo)
        pictures = map_objects(folder, objects, outline)
    else:
        pictures = thread_map(shrink, rows_by_id(folder, config, ids, ["image"]))
    with bar("Making thumbnails", len(ids)) as advance:
        for name, made in pictures:
            found[name] = made
            advance(1)
    return found


def _balance(manifest: Manifest, labels: Labels) -> list[Balance]:
    counts = {
        split: np.bincount(
            labels.label[(labels.split == split) & (labels.label >= 0)],
            minlength=len(manifest.classes),
        )
        for split in SPLITS
    }
    return [
        Balance(record.name, record.seen, {split: int(n[index]) for split, n in counts.items()})
        for index, record in enumerate(manifest.classes)
    ]
