"""A dataset whose rows are objects."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import dataset_factory as df
from dataset_factory.folder.objects import read_objects, whole_photos
from dataset_factory.hub.staging import check_loads, staged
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


def holds_photo(folder, content):
    files = (path for path in folder.root.rglob("*") if path.is_file())
    return any(content[-300:] in path.read_bytes() for path in files)


def test_a_photo_is_stored_once_and_goes_with_its_objects(made):
    folder, found, home = made
    df.noise(folder, 0.3)
    before, photo = read_objects(folder), (home / "3.png").read_bytes()
    stored = sum(path.read_bytes().count(photo[-300:]) for path in folder.root.rglob("*.parquet"))
    assert stored == (0 if folder.manifest.photo_folders else 1)
    edit = df.remove(folder, ["3.png", "4-0", "12.png"])
    assert edit.summary == "Removed 4 objects with 8 answers, and 2 photos"
    left = read_objects(folder)
    assert {p.name for p in before.photos} - {p.name for p in left.photos} == {"3.png", "12.png"}
    assert len(left.objects) == len(found.objects) - 4
    assert not df.validate(folder).problems
    df.undo(folder)
    assert read_objects(folder) == before
    assert not df.validate(folder).problems
    df.remove(folder, "12.png")
    df.undo(folder)
    assert read_objects(folder) == before
    df.remove(folder, ["3-0", "3-1", "3-2"])
    df.purge(folder)
    assert not holds_photo(folder, photo)
    assert not df.validate(folder).problems


def test_a_photos_name_never_means_an_object(tmp_path):
    found, answers = draw_objects(home := tmp_path / "photos", 4)
    numbered = [replace(one, id=str(number)) for number, one in enumerate(found.objects)]
    folder = write(tmp_path / "shapes", replace(found, objects=numbered), home, answers)
    with pytest.raises(df.DatasetFactoryError, match="needs a column `id`"):
        df.relabel(folder, pd.DataFrame({"image": ["1.png", "2.png"], "colour": ["red", "red"]}))
    df.remove(folder, "1.png")
    assert {one.id for one in numbered} - set(folder.labels().ids) == {"3", "4", "5"}
    df.remove(folder, "2")
    with pytest.raises(df.DatasetFactoryError, match="no object or photo '2'"):
        df.remove(folder, "2")
    with pytest.raises(df.DatasetFactoryError, match="import objects"):
        df.add(folder, home)


@pytest.mark.parametrize("suffix", [None, "csv", "xlsx"])
def test_the_table_says_where_each_object_is_and_comes_back(tmp_path, suffix):
    found, answers = draw_objects(home := tmp_path / "photos", 4)
    folder = write(tmp_path / "shapes", found, home, answers)
    table = folder.to_pandas()
    assert (table.loc["1-2", "photo"], *table.loc["1-2", "bbox"]) == (
        "1.png",
        *found.objects[5].box,
    )
    if suffix:
        df.export_table(folder, file := tmp_path / f"answers.{suffix}")
        assert not df.relabel(folder, file).rows
    table.loc["1-2", "shape"] = other = ({"disc", "square"} - {table.loc["1-2", "shape"]}).pop()
    assert df.relabel(folder, table).rows == 1
    assert folder.to_pandas().loc["1-2", "shape"] == other


def test_a_subset_has_only_the_photos_of_its_objects(made, tmp_path):
    folder, found, _ = made
    some = df.Folder.open(df.subset(folder, tmp_path / "some", count=3))
    back = read_objects(some)
    assert len(back.objects) == 3
    assert all(one in found.objects for one in back.objects)
    assert {photo.name for photo in back.photos} == {one.photo for one in back.objects}
    assert not df.validate(some).problems


def test_photos_are_published_only_on_request_and_join_brings_them_back(made, tmp_path):
    folder, found, home = made
    crops = crops_of(folder)
    with staged(folder, images=True) as public:
        assert holds_photo(public, (home / "3.png").read_bytes())
        assert len(dict(whole_photos(public, [photo.name for photo in found.photos]))) == 13
    with staged(folder, images=False) as public:
        check_loads(public.root, public.manifest)
        assert not any(b"IDAT" in f.read_bytes() for f in public.root.rglob("*") if f.is_file())
        (public.root / "manifest.json").write_text(public.manifest.to_json())
        df.join(public.root, home, tmp_path / "joined")
    joined = df.Folder.open(tmp_path / "joined")
    assert read_objects(joined) == read_objects(folder)
    assert crops_of(joined) == crops
    assert not df.validate(joined).problems


def crops_of(folder):
    return [
        row for _, table in folder.batches(columns=["id", "image"]) for row in table.to_pylist()
    ]


def test_objects_that_look_alike_are_no_duplicates(tmp_path):
    found, answers = draw_objects(home := tmp_path / "photos", 8)
    twice = replace(found, objects=[*found.objects, replace(found.objects[0], id="again")])
    folder = write(tmp_path / "shapes", twice, home, pd.concat([answers, answers[:1]]))
    assert [list(group) for group in df.duplicates(folder).groups] == [["0-0", "again"]]
