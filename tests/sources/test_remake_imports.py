"""The command on an import's card makes the same config again."""

import shutil

import pytest

import dataset_factory as df
from dataset_factory.cli import app
from support.mini_cub import CLASSES, make_cub


@pytest.fixture
def remade(tmp_path):
    """Whether a dataset's command, with these paths for its placeholders, gives it again."""

    def remade(root, **paths):
        manifest, paths = df.Folder.open(root).manifest, {"DIR": tmp_path / "again", **paths}
        words = [str(paths.get(w, w)) for w in manifest.config("default").provenance.command]
        app.main(words, standalone_mode=False)
        return df.Folder.open(tmp_path / "again").manifest == manifest

    return remade


def test_import_folder(run, remade, photos, tmp_path):
    files = {"a.csv": "image,legs,b,c\n1,2,-1,1\n2,4,1,0\n9,2,1,1", "b.csv": "image,d\n3,1\n2,"}
    options = {"categorical": ["legs"], "ignore": ["c"], "minus_one": "absent", "title": "-Mine"}
    folder = run(files, **options, unlisted="absent", all_images=True, skip_missing=True, seed=3)
    assert remade(
        folder.root, IMAGES=photos, LABELS_1=tmp_path / "a.csv", LABELS_2=tmp_path / "b.csv"
    )


def test_import_cub(remade, write, tmp_path):
    make_cub(source := tmp_path / "cub")
    (unseen,) = write(CLASSES[3], "unseen.txt")
    df.import_cub(source, tmp_path / "d", unseen_classes=unseen, seen_groups=[3, 1], seed=2)
    assert remade(tmp_path / "d", **{"CUB_200_2011.tgz": source}, UNSEEN_CLASSES=unseen)


def test_import_xlsa_keeps_its_files(remade, tmp_path):
    rows = [
        {"id": n, "class": "ab"[n % 2], "attributes": [n % 2, 1], "features": [n, 1.0]}
        for n in range(20)
    ]
    df.write_dataset(
        tmp_path / "d", rows, vocabulary=["x", "y"], classes=["a", "b"], unseen_classes=["b"]
    )
    df.export_xlsa(tmp_path / "d", source := tmp_path / "xlsa")
    features = shutil.move(source / "res101.mat", source / "mine.mat")
    splits = shutil.move(source / "att_splits.mat", source / "other.mat")
    df.import_xlsa(source, tmp_path / "e", features="mine.mat", splits="other.mat")
    assert remade(tmp_path / "e", SOURCE=source, FEATURES=features, SPLITS=splits)
