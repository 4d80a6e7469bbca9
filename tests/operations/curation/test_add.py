import shutil
import zipfile

import pytest
from PIL import Image

import dataset_factory as df
from support.folders import rows, visible
from support.own_photos import write_csv, write_photos


def test_photos_come_in_new_shards_and_undo_takes_them_out(own, tmp_path, load):
    files, before = visible(own), rows(own)
    lines = ["image", "class", "colour", "shiny"], ["30.jpg", "c", "red", 1], ["31.jpg", "d", "", 0]
    labels = write_csv(tmp_path / "more.csv", *lines)
    result = df.add(own, write_photos(tmp_path / "more", range(30, 36)), labels=labels, split=None)
    assert (result.rows, result.labels, result.stale_configs) == (6, 5, ("walr-0.3",))
    after = rows(own)
    assert {row: after[row] for row in before} == before
    assert {name for name in files if name.endswith(".parquet")} <= visible(own).keys()
    assert (after["30.jpg"]["split"], after["30.jpg"]["attributes"]) == (
        "test_unseen",
        [1, 0, 0, -1, 1],
    )
    assert (after["32.jpg"]["label"], after["32.jpg"]["attributes"]) == (-1, [-1] * 5)
    loaded = load(own)
    assert sum(loaded.num_rows.values()) == df.validate(own).rows == 30
    assert loaded["train"].features["label"].names == ["a", "b", "c", "d"]
    df.undo(own)
    assert visible(own) == files


def test_added_photos_get_the_splits_that_one_import_would_draw(tmp_path):
    words = tmp_path / "words.yaml"
    words.write_text("attributes: [striped]")
    photos = write_photos(tmp_path / "photos", range(10))
    df.import_folder(photos, tmp_path / "grown", vocabulary=words, seed=3)
    assert df.add(tmp_path / "grown", write_photos(photos, range(10, 30))).rows == 20
    df.import_folder(photos, tmp_path / "whole", vocabulary=words, seed=3)
    assert rows(tmp_path / "grown") == rows(tmp_path / "whole")
    assert df.add(tmp_path / "grown", photos).id is None


def test_a_copy_stays_on_the_side_of_its_photo(own, original_own, tmp_path):
    copies = shutil.copytree(original_own.parent / "photos", tmp_path / "copies")
    df.add(own, copies, prefix="again/")
    after = rows(own)
    for name in (f"{n}.jpg" for n in range(24)):
        assert (after[name]["split"] == "train") == (after[f"again/{name}"]["split"] == "train")


def test_another_photo_under_a_known_name_needs_a_prefix(own, tmp_path):
    other = write_photos(tmp_path / "more", [40]) / "40.jpg"
    other = other.rename(other.with_name("1.jpg"))
    with pytest.raises(df.DatasetFactoryError, match="prefix"):
        df.add(own, other.parent)
    df.add(own, other, prefix="b/", split="test")
    assert rows(own)["b/1.jpg"]["split"] == "test_seen"


def test_a_damaged_photo_adds_nothing(own, tmp_path):
    files, more = visible(own), write_photos(tmp_path / "more", range(30, 40))
    (more / "39.jpg").write_bytes(b"not a photo")
    with pytest.raises(df.DatasetFactoryError, match=r"39\.jpg"):
        df.add(own, more)
    assert visible(own) == files


def test_cub_takes_photos_and_renders_do_not(cub, released, tmp_path):
    more = write_photos(tmp_path / "more", [30])
    df.add(
        cub,
        more,
        labels=write_csv(tmp_path / "l.csv", ["image", "class"], ["30.jpg", "made up bird 3"]),
    )
    assert (rows(cub)["30.jpg"]["label"], rows(cub)["30.jpg"]["bbox"]) == (1, [0, 0, 48, 36])
    assert df.validate(cub).valid
    with pytest.raises(df.DatasetFactoryError, match="which a photo doesn't bring"):
        df.add(released, more)


def test_a_namesake_that_differs_in_a_detail_is_another_photo(own, tmp_path):
    file = write_photos(tmp_path / "more", [1]) / "1.jpg"
    image = Image.open(file).convert("RGB")
    image.save(file, "PNG")
    assert df.add(own, file).id is None
    image.putpixel((20, 20), (255, 255, 255))
    image.save(file, "PNG")
    with pytest.raises(df.DatasetFactoryError, match="prefix"):
        df.add(own, file)


def test_a_copy_in_another_format_is_the_same_photo(own, original_own, tmp_path, capsys):
    (more := tmp_path / "more").mkdir()
    for number in range(24):
        Image.open(original_own.parent / "photos" / f"{number}.jpg").save(more / f"{number}.png")
    df.add(own, more)
    trained = {name for name, row in rows(own).items() if row["split"] == "train"}
    assert trained == {name[:-3] + kind for name in trained for kind in ("jpg", "png")}
    df.remove(own, "13.jpg")
    assert "stay in the dataset: 13.png" in capsys.readouterr().err


def test_many_small_additions_share_a_shard_and_are_undone(own, tmp_path):
    df.remove(own, "1.jpg")
    files, shards = visible(own), len(df.Folder.open(own).manifest.config("default").shards)
    for number in range(30, 36):
        df.add(own, write_photos(tmp_path / str(number), [number]), split="train")
    assert len(df.Folder.open(own).manifest.config("default").shards) <= shards + 1
    assert df.validate(own).rows == 29
    records = sorted(own.glob(".dataset-factory/undo/*"))
    assert b"Removed 1" not in zipfile.ZipFile(records[-1]).read("step.json")
    for _ in range(6):
        df.undo(own)
    assert visible(own) == files
    df.undo(own)
    assert df.validate(own).rows == 24
