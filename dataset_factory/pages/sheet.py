"""The contact sheet that the card shows."""

from collections.abc import Callable
from statistics import median

from ..folder import Folder
from ..folder.layout import SHEET
from ..folder.row_ids import dataset_ids
from ..schemas.manifest import ASSETS, FileRecord, Manifest

_ACROSS, _DOWN, _WIDTH, _GAP = 6, 3, 200, 4


def with_contact_sheet(
    folder: Folder, add_file: Callable[[str, str, bytes], FileRecord], consent: bool = False
) -> Manifest:
    """The manifest, with a contact sheet among its assets if it may have one.

    Photos that are not the user's to share get one only with `consent`. It is drawn once, and
    again after an edit that changes the rows has dropped it. An image in it that doesn't decode
    is an error.
    """
    manifest = folder.manifest
    pictured = [name for name, config in manifest.configs.items() if "image" in config.columns]
    if (
        SHEET in manifest.assets
        or not pictured
        or not (consent or manifest.source.shareable_images)
    ):
        return manifest
    sheet = add_file(ASSETS, "contact-sheet.jpg", _draw(folder, pictured[0]))
    return manifest.replace(assets={**manifest.assets, SHEET: sheet})


def _draw(folder: Folder, config: str) -> bytes:
    from PIL import Image, ImageOps

    from ..folder.stored_photos import rows_by_id
    from .pictures import encode, spread, thumbnail

    ids = dataset_ids(folder, config)
    chosen = [ids[i] for i in spread(len(ids), _ACROSS * _DOWN)]
    tiles = [
        thumbnail(row["image"]["bytes"], _WIDTH, row["id"]).image
        for row in rows_by_id(folder, config, chosen, ["image"])
    ]
    height = round(_WIDTH * min(max(median(t.height / t.width for t in tiles), 0.5), 1))
    across, down = min(len(tiles), _ACROSS), -(-len(tiles) // _ACROSS)
    step_x, step_y = _WIDTH + _GAP, height + _GAP
    sheet = Image.new("RGB", (across * step_x - _GAP, down * step_y - _GAP), "white")
    for index, tile in enumerate(tiles):
        corner = index % across * step_x, index // across * step_y
        sheet.paste(ImageOps.pad(tile, (_WIDTH, height), color="white"), corner)
    return encode(sheet, 88)
