import io
import shutil
import tarfile

import numpy as np
import pytest

import dataset_factory as df
from dataset_factory.sources.xlsa.att_splits import read_att_splits
from support import cli
from support.mini_cub import CLASSES, NAMES, make_cub

LABELS = "CUB_200_2011/attributes/image_attribute_labels.txt"
PHOTO = f"CUB_200_2011/images/{CLASSES[6]}/64.jpg"


@pytest.fixture
def source(tmp_path):
    make_cub(tmp_path / "cub")
    return tmp_path / "cub"


def imported(source, out, **options):
    df.import_cub(source, out, **options)
    return df.Folder.open(out).manifest


def test_everything_is_kept(tmp_path, load):
    labels = make_cub(tmp_path / "cub")
    manifest = imported(tmp_path / "cub", tmp_path / "out")
    rows = {row["id"]: row for split in load(tmp_path / "out").values() for row in split}
    assert {int(i): row["attributes"] for i, row in rows.items()} == labels
    row = rows["30"]
    assert row["bbox"] == [10, 5, 70, 20]
    assert row["certainties"][:4] == [2, 3, 4, 1]
    assert row["keypoints"][1] == pytest.approx({"x": 0.1, "y": 0.75, "visible": True})
    assert not row["keypoints"][8]["visible"]
    assert rows["11"]["image"].mode == "RGB"
    wings = [
        at["x"]
        for row in rows.values()
        for at in row["locations"]
        if NAMES[at["attribute"]].startswith("has_wing")
    ]
    assert wings == pytest.approx([4 * 13 / 80] * len(wings)) and wings
    assert (len(manifest.vocabulary.seen), len(manifest.vocabulary.novel)) == (32, 207)
    assert df.Folder.open(tmp_path / "out").class_matrix()[:, 0].tolist() == [
        0.1,
        0.3,
        0.4,
        0.5,
        0.6,
    ]
    assert "not the published one" in (tmp_path / "out/README.md").read_text()
    df.noise(tmp_path / "out", 0.3)
    assert df.validate(tmp_path / "out").valid


@pytest.mark.parametrize("place", ["CUB_200_2011", "CUB_200_2011/attributes"])
def test_other_copies_read_alike(source, tmp_path, place):
    clean = imported(source, tmp_path / "clean")
    moved = (source / "attributes.txt").rename(source / place / "attributes.txt")
    moved.write_text(moved.read_text().replace("has_bill", "has_beak"))
    for path in source.rglob("*.txt"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert imported(source / "CUB_200_2011", tmp_path / "other") == clean


def test_an_archive_reads_like_its_folder_and_writes_nothing_else(source, tmp_path):
    with tarfile.open(tmp_path / "cub.tgz", "w:gz") as archive:
        archive.add(source, ".")
        for name in ("../escaped.txt", str(tmp_path / "escaped.txt")):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    assert imported(tmp_path / "cub.tgz", tmp_path / "a") == imported(source, tmp_path / "b")
    assert {path.name for path in tmp_path.iterdir()} == {"cub", "cub.tgz", "a", "b"}
    (tmp_path / "cut.tgz").write_bytes((tmp_path / "cub.tgz").read_bytes()[:30_000])
    with pytest.raises(df.DatasetFactoryError, match="not a whole"):
        df.import_cub(tmp_path / "cut.tgz", tmp_path / "c")


def test_a_zip_and_a_nested_or_linked_folder_are_found(source, tmp_path):
    clean = imported(source, tmp_path / "clean")
    archive = shutil.make_archive(tmp_path / "archive", "zip", tmp_path, "cub")
    assert imported(archive, tmp_path / "zip") == clean
    (tmp_path / "outer/inner").mkdir(parents=True)
    (tmp_path / "outer/inner/CUB").symlink_to(source / "CUB_200_2011")
    (source / "attributes.txt").rename(tmp_path / "outer/inner/attributes.txt")
    assert imported(tmp_path / "outer", tmp_path / "linked") == clean
    with pytest.raises(df.DatasetFactoryError, match="beside the folder CUB_200_2011"):
        df.import_cub(source, tmp_path / "x")


def replace(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (PHOTO, lambda p: p.write_bytes(p.read_bytes()[:-300]), "64.jpg can't be decoded"),
        (PHOTO, lambda p: p.unlink(), "64.jpg is missing"),
        (LABELS, lambda p: p.unlink(), "image_attribute_labels.txt is missing"),
        (LABELS, replace("\n10 7 ", "\n10 x "), "Line 7 of attributes/image_attribute_labels.txt"),
        (LABELS, replace("\n11 1 ", "\n11 999 "), "Line 242 of"),
        (LABELS, lambda p: p.write_text(p.read_text().partition("\n64 9 ")[0]), "for image 64"),
        (LABELS, lambda p: p.write_text(p.read_text() + "10 1 1 1 0\n"), "disagree on image 10"),
        ("CUB_200_2011/images.txt", replace("10 ", "10 ../../"), "outside images/"),
    ],
)
def test_damage_is_named_and_leaves_nothing(source, tmp_path, name, damage, message):
    damage(source / name)
    with pytest.raises(df.DatasetFactoryError, match=message):
        df.import_cub(source, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_unseen_classes_and_seen_groups(source, tmp_path):
    names = tmp_path / "unseen.txt"
    names.write_text(f"\ufeffmade up bird 3\r\n\r\n{CLASSES[2]}\r\n{CLASSES[5]} \r\n")
    cli(
        "import",
        "cub",
        source,
        tmp_path / "out",
        "--unseen-classes",
        names,
        "--seen-groups",
        "1,2,3,4",
    )
    result = df.info(tmp_path / "out")
    assert result.unseen_classes == (CLASSES[3], CLASSES[5])
    assert result.configs["default"].splits == {"train": 12, "test_seen": 3, "test_unseen": 10}
    assert len(result.configs["default"].seen_attributes) == 64
    names.write_text("Dodo")
    with pytest.raises(df.DatasetFactoryError, match="'Dodo'"):
        df.import_cub(source, tmp_path / "x", unseen_classes=names)
    with pytest.raises(df.DatasetFactoryError, match="got 16"):
        df.import_cub(source, tmp_path / "x", seen_groups=[16])


def test_real_cub_with_the_published_split(real_data, tmp_path):
    splits = real_data / "splits/cub_2019/att_splits.mat"
    manifest = imported(real_data / "cub40", tmp_path / "out", splits=splits)
    assert manifest.configs["default"].rows == {"train": 1365, "test_seen": 344, "test_unseen": 592}
    assert len(manifest.vocabulary.names) == 312
    assert {"has_bill_color::blue", "has_wing_color::brown"} < set(manifest.vocabulary.seen)
    with pytest.raises(df.DatasetFactoryError, match="not a split of CUB"):
        awa = real_data / "splits/awa1_2018/att_splits.mat"
        df.import_cub(real_data / "cub40", tmp_path / "x", splits=awa)


@pytest.mark.parametrize("edition", ["cub_2019", "cub_2020", "awa1_2018", "alpha_clevr"])
def test_no_edition_validates_on_test_images(real_data, edition):
    file = read_att_splits(real_data / "splits" / edition / "att_splits.mat")
    assert not np.isin(file.validation, file.rows["test_seen"]).any()
    assert (len(file.validation) == 0) == (edition == "cub_2019")
