"""A dataset that links to its photos works as one that holds them."""

import shutil

import pytest
from PIL import Image

import dataset_factory as df
from dataset_factory.folder.features import dataset_photos
from dataset_factory.sources import own_images
from support.folders import files_holding, rows, visible
from support.own_photos import jpeg, photo, write_csv, write_photos


def make(home, name, **options):
    labels = write_csv(home / "l.csv", ["image", "striped"], *([n, n % 2] for n in range(12)))
    df.import_folder(home / "photos", home / name, labels=labels, **options)
    return home / name


@pytest.fixture
def linked(tmp_path):
    """Photo 10 is a grey PNG and 11 lies on its side, so these two are converted when read."""
    (home := tmp_path / "home").mkdir()
    photos = write_photos(home / "photos", range(10))
    photo(10).convert("L").save(photos / "10.png")
    (exif := Image.Exif())[0x0112] = 6
    photo(11).save(photos / "11.jpg", exif=exif)
    return make(home, "linked", link=True)


def test_edits_give_the_rows_of_a_dataset_with_copies_and_leave_the_photos(linked, tmp_path, load):
    copied, photos = make(linked.parent, "copied"), visible(linked.parent / "photos")
    files, more = visible(linked), write_photos(tmp_path / "more", [20, 3])
    for root in (linked, copied):
        df.add(root, more, prefix="new/")
        df.relabel(root, write_csv(tmp_path / "fix.csv", ["image", "striped"], ["1.jpg", 0]))
        df.remove(root, "2.jpg")
        df.noise(root, 0.3, kind="missing")
    for config in df.info(copied).configs:
        assert rows(linked, config) == rows(copied, config)
    assert df.duplicates(linked).groups == (("3.jpg", "new/3.jpg"),)
    assert df.diff(linked, copied).photos_changed == 0
    assert df.validate(linked).valid
    assert files_holding(linked, photos["4.jpg"][-200:], str(tmp_path)) == []
    assert "image" not in load(linked)["train"].column_names
    assert df.Folder.open(linked).to_datasets()["train"][0]["image"].size == (48, 36)
    assert visible(linked.parent / "photos") == photos
    for _ in range(3):
        df.undo(linked)
    assert len(rows(linked)) == 12
    assert {name for name in files if "photo-links" in name} <= visible(linked).keys()


def test_it_moves_with_its_photos_or_is_pointed_at_them(linked, tmp_path):
    before = rows(linked)
    root = shutil.move(linked.parent, tmp_path / "moved") / "linked"
    assert rows(root) == before
    shutil.move(root.parent / "photos", tmp_path / "archive")
    with pytest.raises(df.DatasetFactoryError, match=r"0\.jpg.* is gone.*relink"):
        rows(root)
    with pytest.raises(df.DatasetFactoryError, match="doesn't hold this dataset's photos"):
        df.relink(root, write_photos(tmp_path / "others", [1]))
    assert df.relink(root, tmp_path / "archive").photos == 12
    assert rows(root) == before


def test_a_photo_that_has_changed_or_gone_is_named_and_can_be_removed(linked, capsys):
    photos = linked.parent / "photos"
    (photos / "1.jpg").write_bytes(jpeg(photo(99)))
    (photos / "2.jpg").unlink()
    tagged = (photos / "3.jpg").read_bytes()
    (photos / "3.jpg").write_bytes(tagged[:2] + b"\xff\xfe\x00\x06five" + tagged[2:])
    with pytest.raises(df.DatasetFactoryError, match=r"1\.jpg\) has changed") as error:
        df.validate(linked)
    assert "2.jpg) is gone" in str(error.value)
    assert "3.jpg" not in str(error.value)
    dataset_photos(df.Folder.open(linked))
    assert "1.jpg) has changed" in capsys.readouterr().err.split("cached features")[0]
    df.remove(linked, ["1.jpg", "2.jpg"])
    df.purge(linked)
    assert df.validate(linked).rows == 10
    assert files_holding(linked, "'1.jpg'") == []


def test_fill_reads_no_photo(linked):
    ids = df.Folder.open(linked).labels().ids
    df.import_scores(
        linked,
        write_csv(linked.parent / "s.csv", ["id", "striped"], *([i, 0.9] for i in ids)),
        name="own",
    )
    (linked.parent / "photos").rename(linked.parent / "away")
    assert df.fill(linked).given == 12


def test_the_import_suggests_links_for_a_large_collection(linked, monkeypatch, capsys):
    monkeypatch.setattr(own_images, "LARGE_BYTES", 1000)
    make(linked.parent, "copied")
    assert "link" in capsys.readouterr().err
