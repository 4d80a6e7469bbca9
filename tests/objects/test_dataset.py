"""A dataset whose rows are objects."""

import io

import numpy as np
import pytest
from PIL import Image

from dataset_factory.folder.objects import read_objects, whole_photos
from support.objects import draw_objects, write


@pytest.fixture(params=[False, True], ids=["stored", "linked"])
def made(request, tmp_path):
    found, answers = draw_objects(home := tmp_path / "photos")
    return write(tmp_path / "shapes", found, home, answers, link=request.param, seed=1), found, home


def pixels(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def test_a_row_is_a_crop_and_objects_come_back_as_they_came_in(made):
    folder, found, home = made
    back = read_objects(folder)
    assert (back.objects, back.fields) == (found.objects, found.fields)
    assert [(p.name, p.fields) for p in back.photos] == [(p.name, p.fields) for p in found.photos]
    whole = dict(whole_photos(folder, [photo.name for photo in found.photos]))
    splits = {photo.name: photo.split for photo in back.photos}
    assert set(splits.values()) == {"train", "test_seen"}
    for split, table in folder.batches():
        for row in table.to_pylist():
            x, y, width, height = map(int, row["bbox"])
            photo = pixels((home / row["photo"]).read_bytes())
            assert (pixels(whole[row["photo"]]) == photo).all()
            assert (pixels(row["image"]["bytes"]) == photo[y : y + height, x : x + width]).all()
            assert split == splits[row["photo"]]
