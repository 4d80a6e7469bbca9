"""Folders in place of paths, and results as a notebook shows them."""

import shutil
from pathlib import Path

import pytest

import dataset_factory as df
from support.toy import make_toy

OWN_PHOTOS = Path(__file__).parents[1] / "fixtures/format-2/dataset"


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(OWN_PHOTOS, tmp_path / "d")


def test_a_function_works_on_what_is_on_disk_and_not_on_an_old_folder(root):
    old = df.Folder.open(root)
    first, second, *others = old.labels().ids
    df.remove(root, first)
    assert sum(df.info(old).configs["default"].splits.values()) == len(others) + 1
    df.remove(old, second)
    assert list(df.Folder.open(root).labels().ids) == others


def test_a_folder_that_was_passed_to_a_function_shows_its_change(root):
    passed, kept = df.Folder.open(root), df.Folder.open(root)
    made = df.noise(passed, 0.5).config
    assert len(passed.labels(made)) and made not in kept.manifest.configs
    df.remove(passed, config=made)
    assert made not in passed.manifest.configs


def test_reading_functions_take_a_folder(root, tmp_path):
    folder = df.Folder.open(root)
    assert df.validate(folder).valid and df.results(folder) == df.results(root)
    assert df.diff(folder, root).changed == 0
    assert df.export_csv(folder, tmp_path / "out.csv").rows == len(folder.labels())
    assert df.report(folder).path == root / "report.html"
    with pytest.raises(df.DatasetFactoryError, match=f"^{root} has no scenes"):
        df.export_clevr(folder, tmp_path / "clevr")


def test_folders_and_results_have_a_short_repr(tmp_path):
    folder = df.Folder.open(make_toy(tmp_path / "toy"))
    contents = "144 images of 18 classes (5 unseen), with 9 attributes (6 seen, 3 novel)"
    assert repr(folder) == f"<Folder {folder.root}: {contents}; default>"
    for result in (df.info(folder), df.plan(folder)):
        assert repr(result).startswith(type(result).__name__) and len(repr(result)) < 400


def test_results_turn_into_data_frames(root):
    configs = df.info(root).to_pandas()
    assert configs.loc["walr-0.3", "parent"] == "default" and "splits.train" in configs
    scores = df.evaluate_attributes(root, "score-noise")
    assert list(scores.to_pandas()["name"]) == [row.name for row in scores.per_attribute]
    assert len(repr(scores)) < 600
    assert df.noise(root, 0.5).to_pandas().loc[0, "config"] == "walr-0.5"
    df.remove(root, df.Folder.open(root).labels().ids[0])
    assert set(df.refresh(root, dry_run=True).to_pandas()["state"]) <= {"remade", "left"}
