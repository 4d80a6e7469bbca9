"""The whole import: splits, classes, unlabelled photos, the command, and the way back to CSV."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

import dataset_factory as df
from dataset_factory.sources.splitting import draw_splits, draw_unseen_by_name
from support import cli

CLEAN = """image,class,split,red wing,blue wing,red tail
a/1.png,finch,Train,1,0,0
a/2.png,NA,val,0,,1
b/3.png,finch,test,1,1,0
b/4.png,wren,test,0,1,0
"""
GRID = {"vocabulary": "adjectives: [red, blue]\nparts: [wing, tail]"}


def splits(folder):
    labels = folder.labels()
    return dict(zip(labels.ids, labels.split, strict=True))


def test_a_clean_file(run, load):
    folder = run(CLEAN)
    assert folder.manifest.vocabulary.seen == ("red wing", "blue wing", "red tail")
    assert folder.manifest.vocabulary.novel == ("blue tail",)
    assert list(splits(folder).values()) == ["train", "train", "test_seen", "test_unseen"]
    rows = load(folder.root)["train"]
    assert list(rows["attributes"]) == [[1, 0, 0, -1], [0, -1, 1, -1]]
    assert (list(rows["id"]), list(rows["label"])) == (["a/1.png", "a/2.png"], [0, -1])
    assert not folder.manifest.source.shareable_images
    assert df.validate(folder.root).valid
    assert not run(CLEAN, ignore=["class"]).manifest.source.classified


def test_one_pair_an_image_is_a_group_that_makes_nothing_seen(run):
    folder = run(
        "image,adjective,part,fold\n1,red,wing,train\n2,blue,tail,train\n3,red,tail,test", GRID
    )
    words = folder.manifest.vocabulary
    assert (words.one_of, words.seen) == ((words.names,), ("red wing", "blue tail"))
    assert folder.labels().attributes.tolist() == [[1, 0, 0, 0], [0, 0, 0, 1], [0, 1, 0, 0]]


def test_photos_need_no_labels(run):
    folder = run(None, GRID)
    assert folder.labels().attributes.tolist() == [[-1] * 4] * 4
    assert not folder.manifest.vocabulary.seen
    some = run(CLEAN.rpartition("b/4")[0], all_images=True)
    assert splits(some)["b/4.png"] == "train"
    with pytest.raises(df.DatasetFactoryError, match=r"`labels`.*`vocabulary`"):
        run()


def test_without_classes_a_test_unseen_folder_is_just_tested(run, photos):
    (photos / "a").rename(photos / "train")
    (photos / "b").rename(photos / "test_unseen")
    found = splits(run("image,red wing\n1.png,1\n2.png,0\n3.png,1\n4.png,0\n"))
    assert list(found.values()) == ["train", "train", "test_seen", "test_seen"]


def test_labels_and_splits_from_folders(run, photos):
    for old, new in {"a": "train/red wing", "b": "test/Red_Tail"}.items():
        (photos / new).parent.mkdir()
        (photos / old).rename(photos / new)
    labels = run(labels_from_folders=True).labels()
    assert list(labels.split) == ["train"] * 2 + ["test_seen"] * 2
    assert (
        labels.select(["red wing", "red_tail"]).attributes.tolist() == [[1, 0]] * 2 + [[0, 1]] * 2
    )


@pytest.mark.parametrize("name", ["photos/{}/metadata.csv", "labels_{}.csv"])
def test_one_file_per_split_may_use_the_same_names(run, photos, name):
    (photos / "a").rename(photos / "train")
    (photos / "b").rename(photos / "test")
    (photos / "test/3.png").rename(photos / "test/1.png")
    files = {name.format(s): f"file_name,a\n1.png,{v}" for s, v in [("train", 1), ("test", 0)]}
    folder = run(files)
    assert splits(folder) == {"train/1.png": "train", "test/1.png": "test_seen"}
    assert folder.labels().attributes.tolist() == [[1], [0]]


def test_other_rows_never_move_a_photo_and_copies_stay_together(run, photos):
    for n in range(40):
        Image.new("RGB", (4, 4), (0, n % 30, 9)).save(photos / f"p{n}.png")
    rows = [f"p{n}.png,c{n % 10},{n % 2}\n" for n in range(40)]
    whole = splits(run("image,class,a\n" + "".join(rows)))
    assert splits(run("image,class,a\n" + "".join(rows[:2:-1]))).items() <= whole.items()
    assert set(whole.values()) == {"train", "test_seen", "test_unseen"}
    assert all(whole[f"p{n}.png"] == whole[f"p{n + 30}.png"] for n in range(10))


def test_copies_in_two_given_splits_are_named(run, photos, caplog):
    shutil.copy(photos / "a/1.png", photos / "b/4.png")
    run(CLEAN)
    assert "a/1.png = b/4.png" in caplog.text


def test_a_png_is_decoded_once_and_its_copy_in_another_split_is_found(run, photos, monkeypatch):
    Image.open(photos / "a/1.png").save(photos / "b/4.png", compress_level=0)
    decoded, begin = [], PngImageFile.load_prepare
    monkeypatch.setattr(PngImageFile, "load_prepare", lambda self: decoded.append(begin(self)))
    folder = run(CLEAN)
    assert folder.manifest.copies == (("a/1.png", "b/4.png"),)
    assert len(decoded) == folder.manifest.row_count


def test_identical_photos_with_contradicting_labels_are_named(run, photos, caplog):
    Image.open(photos / "a/1.png").save(photos / "b/3.png", compress_level=0)
    folder = run(labels_from_folders=True)
    assert "a/1.png = b/3.png (a, b)" in caplog.text
    (more := photos.parent / "more" / "b").mkdir(parents=True)
    shutil.copy(photos / "a/2.png", more / "9.png")
    df.add(folder, more.parent, labels_from_folders=True)
    assert "a/2.png = b/9.png (a, b)" in caplog.text


@given(seed=st.integers(0, 2**32 - 1))
def test_draws_have_their_shares_and_keep_copies_of_unseen_photos_out_of_train(seed):
    names = [str(n) for n in range(1000)]
    assert 190 < len(unseen := draw_unseen_by_name(names, seed)) < 310
    assert set(draw_unseen_by_name(names[:500], seed)) == set(unseen) & set(names[:500])
    assert 145 < (draw_splits(names, np.zeros(1000, bool), seed) == "test_seen").sum() < 255
    assert list(draw_splits(["a", "a"], np.array([True, False]), seed)) == [
        "test_unseen",
        "test_seen",
    ]


def test_all_bad_photos_are_named_and_nothing_is_left(run, photos, tmp_path):
    for name in ("a/1.png", "b/4.png"):
        (photos / name).write_bytes((photos / name).read_bytes()[:50])
    with pytest.raises(df.DatasetFactoryError, match=r"(?s)a/1.png.*b/4.png"):
        run(CLEAN)
    assert not list(tmp_path.glob("out-*"))


def test_the_command_says_what_it_understood(photos, write, tmp_path):
    first, second = write({"a.csv": CLEAN, "b.csv": "image,size,width\n1,big,40\n2,small,40"})
    done = cli("import", "folder", photos, tmp_path / "d", "--labels", first, "--labels", second)
    for text in (
        "layout: a column per attribute; image column 'image'; class column 'class'",
        "layout: categorical columns",
        "Added 1 unlabelled pair to complete the grid: blue tail",
        "1 question with one answer: size",
        "4 photos: 5 answers, 7 missing",
    ):
        assert text in done.stdout
    assert "b.csv: 'width'" in done.stderr
    done = cli("export", "csv", tmp_path / "d", tmp_path / "out.csv", "--json")
    assert json.loads(done.stdout)["rows"] == 4


def test_an_export_keeps_groups_keypoints_and_other_files(run, tmp_path):
    text = "image,adjective,part\n1,light blue,wing\n2,red,tail\n3,red,wing"
    before = run(text, {"locations": "image,part,x,y\n1,left wing,10,5\n2,left wing,7,3"})
    out = df.export_csv(before.root, tmp_path / "out.csv")
    df.import_folder(tmp_path / "photos", tmp_path / "after", labels=out.path)
    after = df.Folder.open(tmp_path / "after").manifest
    assert (after.files, after.vocabulary) == (before.manifest.files, before.manifest.vocabulary)
    with pytest.raises(df.DatasetFactoryError, match="`overwrite=True`"):
        df.export_csv(before.root, out.path)
    out.vocabulary.write_text("mine")
    with pytest.raises(df.DatasetFactoryError, match="is no export"):
        df.export_csv(before.root, out.path, overwrite=True)
    assert out.vocabulary.read_text() == "mine"


def test_the_real_blood_cells(real_data, tmp_path):
    cells = real_data / "blood-cells"
    found = df.import_folder(cells / "images", tmp_path / "d", labels=cells / "labels.csv")
    kinds = list(found.understood.questions.values())
    assert (kinds.count("one"), kinds.count("yes_no"), found.understood.answers) == (9, 2, 11_000)
    assert found.configs["default"].splits == {"train": 600, "test_seen": 400}
