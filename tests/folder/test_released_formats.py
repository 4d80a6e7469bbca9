"""Datasets and annotators that a release wrote must open in every later one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import dataset_factory as df
from dataset_factory.render.scene.description import Scene
from support.annotating import image_files

FIXTURES = Path(__file__).parents[1] / "fixtures/format-1"


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(FIXTURES / "dataset", tmp_path / "dataset")


def scores_of(annotator, root, ids):
    images, photos = image_files(root), root.parent / "photos"
    photos.mkdir()
    for number, name in enumerate(ids):
        (photos / f"{number}.png").write_bytes(images[name])
    return df.label(annotator, photos).scores


def test_the_dataset_validates_loads_and_takes_a_new_config(root, load):
    assert df.validate(root).rows == 64
    df.noise(root, 0.1)
    assert list(df.info(root).configs) == ["default", "walr-0.3", "factored", "walr-0.1"]
    for config in df.info(root).configs:
        row = load(root, config, split="train")[0]
        assert row["image"].size == row["mask"].size == (64, 48)
        assert len(Scene.from_json(row["scene"]).bricks) == len(row["objects"])


def test_the_datasets_annotator_gives_its_stored_scores(root):
    stored = df.Folder.open(root).labels("factored").take(np.arange(8))
    np.testing.assert_allclose(scores_of(root, root, stored.ids), stored.scores, atol=0.02)


@pytest.mark.parametrize("name", ["format-1/zsla", "format-2/factored"])
def test_a_saved_annotator_gives_its_scores(root, name):
    stored = json.loads((FIXTURES.parent / f"{name}-scores.json").read_text())
    found = scores_of(FIXTURES.parent / f"{name}.safetensors", root, stored)
    np.testing.assert_allclose(found, list(stored.values()), atol=0.01)


def test_the_forest_finds_the_held_out_scores(root):
    """Of the 16 train images, 2 validated the annotator, and 6 have novel attributes."""
    assert df.evaluate_forest(root, methods=["dap"]).validation_images == 2 + 6


def test_format_2_keeps_its_history_and_what_is_stale(tmp_path, load):
    root = shutil.copytree(FIXTURES.parent / "format-2/dataset", tmp_path / "dataset")
    assert df.validate(root).rows == 13
    folder = df.Folder.open(root)
    assert [entry.kind for entry in folder.manifest.history] == [
        "add",
        "remove",
        "rename",
        "review",
    ]
    assert folder.reviewed() == {"0.jpg": [3]}
    assert list(folder.manifest.stale_configs) == ["walr-0.3"]
    assert load(root, "filled", split="train")[0]["origin"][:4] == [1, 1, 1, 1]
    df.remove(root, "1.jpg")
    remade = [item.result or item.config for item in df.refresh(root).remade]
    assert sorted(remade) == ["attributes", "filled", "score-noise", "walr-0.3"]


def test_format_3_keeps_its_questions_its_sample_and_its_annotator(tmp_path, load):
    root = shutil.copytree(FIXTURES.parent / "format-3/dataset", tmp_path / "dataset")
    assert df.validate(root).rows == 30
    answers = {"colour": "red", "shape": "square", "big": "not applicable"}
    row = df.Folder.open(root).to_pandas().loc["2.png"]
    assert row[[*answers, "shelf"]].to_dict() == {**answers, "shelf": "A2"}
    assert answers in list(load(root, "filled", split="train")["answers"])
    assert df.accuracy(root).to_label[:3] == ("26.png", "21.png", "20.png")
    stored = df.Folder.open(root).labels("factored").take(np.arange(8))
    np.testing.assert_allclose(scores_of(root, root, stored.ids), stored.scores, atol=0.02)


def test_format_3_keeps_its_objects(tmp_path):
    root = shutil.copytree(FIXTURES.parent / "format-3/objects", tmp_path / "objects")
    assert df.validate(root).rows == 6
    row = df.Folder.open(root).to_pandas().loc["10"]
    assert (row["category"], row["lit"]) == ("sign", "yes")
