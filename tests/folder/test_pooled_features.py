import shutil
import subprocess
import sys

import numpy as np
import pytest

from dataset_factory import DatasetFactoryError, Folder, remove
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.editing import edit
from dataset_factory.folder.edits.cells import Cell, set_cells
from dataset_factory.folder.features import dataset_features, pooled_features
from support.annotating import BACKBONE, import_photos
from support.read_only import read_only
from support.toy import VOCABULARY, make_toy

EXPORT = """
import sys, dataset_factory
dataset_factory.export_xlsa(sys.argv[1], sys.argv[2], backbone=sys.argv[3])
sys.exit("torch" in sys.modules)
"""


def test_kept_means_follow_ids_and_images_and_need_no_torch(tmp_path):
    backbone, ids = Backbone.find(BACKBONE), ["7-1", "0-2", "3-0"]
    first, second = (Folder.open(make_toy(tmp_path / f"{s}", per_class=3, seed=s)) for s in (0, 1))
    pooled_features(first, backbone, ids[::-1])
    shutil.copytree(first.cache / "features", second.cache / "features")
    for folder in (first, second):
        cells = dataset_features(folder, {"backbone": backbone}).of(ids).backbone
        expected = cells.store[cells.slots].astype(float).mean(axis=(1, 2))
        np.testing.assert_allclose(pooled_features(folder, backbone, ids), expected, atol=1e-4)
    subprocess.run([sys.executable, "-c", EXPORT, first.root, tmp_path / "x", BACKBONE], check=True)


def test_a_label_edit_leaves_the_means_as_they_are_and_a_removal_replaces_them(own_toy):
    backbone, labels = Backbone.find(BACKBONE), Folder.open(own_toy).labels()
    expected = pooled_features(Folder.open(own_toy), backbone, labels.ids)
    before = list(own_toy.rglob("pooled-*"))
    with edit(own_toy) as editor:
        set_cells(editor, [Cell(labels.ids[0], labels.names[0], -1)])
    found = pooled_features(Folder.open(own_toy), backbone, labels.ids)
    assert list(own_toy.rglob("pooled-*")) == before and np.array_equal(found, expected)
    remove(own_toy, labels.ids[0])
    found = pooled_features(Folder.open(own_toy), backbone, labels.ids[1:])
    assert len(list(own_toy.rglob("pooled-*"))) == 1 and np.array_equal(found, expected[1:])


def test_damaged_means_are_made_again(own_toy):
    folder, backbone = Folder.open(own_toy), Backbone.find(BACKBONE)
    ids = folder.labels().ids
    expected = pooled_features(folder, backbone, ids)
    (file,) = folder.cache.rglob("pooled-*")
    whole = file.read_bytes()
    for damaged in whole[:-4000] + bytes(4000), whole[:-1], b"\xff" * 4000, b"":
        file.write_bytes(damaged)
        np.testing.assert_array_equal(pooled_features(folder, backbone, ids), expected)
        assert file.read_bytes() == whole


def test_a_folder_that_cant_be_written_keeps_its_features_elsewhere(
    cached_toy, tmp_path, monkeypatch
):
    monkeypatch.setenv("DATASET_FACTORY_CACHE", str(tmp_path / "user"))
    folder = Folder.open(import_photos(cached_toy, tmp_path, VOCABULARY)[0])
    backbone, ids = Backbone.find(BACKBONE), folder.labels().ids
    with read_only(folder.root):
        first = pooled_features(folder, backbone, ids)
        monkeypatch.setattr(Backbone, "load", lambda self: pytest.fail("It was loaded again."))
        np.testing.assert_array_equal(pooled_features(folder, backbone, ids), first)
        assert len(dataset_features(folder, {"backbone": backbone}).features) == 10
        monkeypatch.setenv("DATASET_FACTORY_CACHE", str(folder.cache))
        with pytest.raises(DatasetFactoryError, match="Set the environment variable"):
            pooled_features(folder, backbone, ids)
