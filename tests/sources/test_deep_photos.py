"""Photos of 16 bits, and files with several pages."""

import io

import numpy as np
import pytest
from PIL import Image

import dataset_factory as api
from dataset_factory import DatasetFactoryError
from support.annotating import image_files


def photos(folder, **values):
    folder.mkdir()
    for name, value in values.items():
        Image.fromarray(np.full((8, 8), value, np.uint16)).save(folder / f"{name}.png")
    return folder


def imported(tmp_path, folder, **options):
    (labels := tmp_path / "labels.csv").write_text(f"image,dent\n{min(folder.iterdir()).name},1\n")
    api.import_folder(folder, tmp_path / "set", labels=labels, all_images=True, **options)
    return tmp_path / "set"


def greys(root):
    files = image_files(root).items()
    return {name: Image.open(io.BytesIO(file)).getpixel((0, 0))[0] for name, file in files}


@pytest.mark.parametrize("options", [{}, {"link": True}])
def test_dark_photos_stay_darker_than_the_others(tmp_path, options):
    root = imported(tmp_path, first := photos(tmp_path / "a", day=4095, dusk=819), **options)
    api.add(root, photos(tmp_path / "b", night=161))
    api.add(root, first)  # they are known by their pixels, and skipped
    assert greys(root) == {"day.png": 255, "dusk.png": 51, "night.png": 10}
    with pytest.raises(DatasetFactoryError, match="stored with 4,095 as white"):
        api.add(root, photos(tmp_path / "c", noon=60_000))


def test_further_pages_are_named(tmp_path, caplog):
    (folder := tmp_path / "scans").mkdir()
    first, second = Image.new("L", (8, 8), 10), Image.new("L", (8, 8), 200)
    first.save(folder / "book.tif", save_all=True, append_images=[second])
    second.save(folder / "sheet.tif")
    assert greys(imported(tmp_path, folder)) == {"book.tif": 10, "sheet.tif": 200}
    assert "Only the first page or frame is kept of 1 file: book.tif." in caplog.text
