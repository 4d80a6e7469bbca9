"""Which row a name means: the same in every command, and never another photo."""

import shutil

import pytest

import dataset_factory as df
from support.folders import rows
from support.own_photos import jpeg, photo, write_csv, write_photos


def imported(work, names, *labelled, **options):
    """Photos with these names. Those `labelled`, by default all, are not striped."""
    for seed, name in enumerate(names):
        (file := work / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(jpeg(photo(seed).resize((24, 18))))
    labels = write_csv(work / "l.csv", ["image", "striped"], *([n, 0] for n in labelled or names))
    df.import_folder(work / "photos", work / "d", labels=labels, **options)
    return work / "d"


def relabelled(root, *names, file="fix.csv", **options):
    """The rows that a file with these names changes."""
    fix = write_csv(root.parent / file, ["image", "striped"], *([name, 1] for name in names))
    df.relabel(root, fix, **options)
    return sorted(name for name, row in rows(root).items() if row["attributes"] == [1])


@pytest.mark.parametrize(
    ("gone", "staying", "name"),
    [
        ("march/3.jpg", "3.jpg", "march/3.jpg"),
        ("march/3.jpg", "3.jpg", "C:\\photos\\MARCH\\3.jpg"),
        ("3.jpg", "march/3.jpg", "3.jpg"),
        ("a/3.jpg", "b/3.jpg", "3.jpg"),
        ("A.jpg", "a.jpg", "A.jpg"),
        ("03.jpg", "3.jpg", "03"),
        ("a/3.jpg", "b/3.jpg", "/data/upload/1/0a1b2c3d-3.jpg"),
    ],
)
def test_the_name_of_a_removed_photo_means_no_other(tmp_path, gone, staying, name):
    root = imported(tmp_path, [gone, staying, "x/other.jpg"])
    df.remove(root, gone)
    df.purge(root)
    with pytest.raises(df.DatasetFactoryError, match="has no row"):
        df.remove(root, name)
    assert relabelled(root, name, "x/other.jpg", skip_missing=True) == ["x/other.jpg"]


def test_the_name_of_a_photo_whose_add_was_undone_means_no_other(tmp_path):
    root = imported(tmp_path, ["march/3.jpg", "march/4.jpg"])
    df.add(root, write_photos(tmp_path / "more", [3]))
    df.undo(root)
    assert relabelled(root, "3.jpg", "4.jpg", skip_missing=True) == ["march/4.jpg"]


@pytest.mark.parametrize("name", ["march/3.jpg", "/old/photos/march/3.jpg", "{work}/april/3.jpg"])
def test_a_photo_that_was_never_added_means_no_other(tmp_path, name):
    root, name = imported(tmp_path, ["3.jpg", "4.jpg"]), name.format(work=tmp_path)
    write_photos(tmp_path / "april", [3])
    with pytest.raises(df.DatasetFactoryError, match=r"may be another photo than '3\.jpg'"):
        relabelled(root, name)
    assert relabelled(root, name, "4.jpg", skip_missing=True) == ["4.jpg"]


@pytest.mark.parametrize(
    "name", ["photos/3.jpg", "as-imported/3.jpg", "copies/3.jpg", "s3://b/shoes/3.jpg", "3.JPG"]
)
def test_the_photos_own_folder_may_stand_before_a_name(tmp_path, name):
    root = imported(tmp_path, ["3.jpg", "4.jpg"], "as-imported/3.jpg", "as-imported/4.jpg")
    shutil.move(tmp_path / "photos", tmp_path / "copies")
    assert relabelled(root, name) == ["3.jpg"]


@pytest.mark.parametrize(
    ("photos", "names", "message"),
    [
        (["2.jpg", "3.jpg"], ["2.jpg", "march/3.jpg"], "not in .*march/3.jpg"),
        (["2.jpg", "3.jpg"], ["x/2.jpg", "x/march/3.jpg"], "not in .*march/3.jpg"),
        (["a.jpg", "b.jpg"], ["a.jpg", "A.jpg"], "not in .*A.jpg"),
        (["2.jpg", "march/3.jpg"], ["2.jpg", "3.jpg"], "If you mean march/3.jpg"),
    ],
)
def test_the_import_gives_no_photo_the_labels_of_a_missing_one(tmp_path, photos, names, message):
    with pytest.raises(df.DatasetFactoryError, match=message):
        imported(tmp_path, photos, *names)


def test_a_file_whose_names_fit_two_batches_stops(tmp_path):
    root = imported(tmp_path, ["3.jpg", "train/3.jpg", "train/9.jpg"])
    for file in ("fix.csv", "train.csv"):
        with pytest.raises(df.DatasetFactoryError, match="train/"):
            relabelled(root, "3.jpg", "9.jpg", file=file, skip_missing=True)


def test_uploads_that_label_studio_renamed_are_found(tmp_path):
    photos = ["IMG 001.jpg", "a/shoe (2).jpg", "größe 5.jpg"]
    uploads = [
        "/data/upload/1/0a1b2c3d-IMG_001.jpg",
        "upload/12/ffffffff-shoe_2.jpg",
        "https://h.example/upload/3/12345678-gr%C3%B6%C3%9Fe_5.jpg?sig=1",
    ]
    root = imported(tmp_path, [*photos, "x y.jpg", "x_y.jpg"], *uploads, all_images=True)
    assert relabelled(root, *uploads) == photos
    with pytest.raises(df.DatasetFactoryError, match=r"may be x.y\.jpg, x.y\.jpg"):
        relabelled(root, "upload/1/0a1b2c3d-x_y.jpg")
