"""Folders that release 0.1 wrote take every edit, and give each one back."""

import shutil
from pathlib import Path

import pytest

import dataset_factory as df
from support.folders import rows
from support.own_photos import write_csv, write_photos

FIXTURES = Path(__file__).parents[2] / "fixtures/format-1"


def contents(root):
    manifest = df.Folder.open(root).manifest
    return (
        manifest.vocabulary,
        manifest.classes,
        {name: rows(root, name) for name in manifest.configs},
    )


@pytest.mark.parametrize("fixture", ["dataset", "with-photos", "without-photos"])
def test_every_edit_and_its_undo(fixture, tmp_path, load):
    root = shutil.copytree(FIXTURES / fixture, tmp_path / "old")
    before, old = contents(root), df.info(root)
    (first, second, *_), name = rows(root), old.configs["default"].attributes[0]
    flipped = 1 - rows(root)[first]["attributes"][0]
    df.relabel(root, write_csv(tmp_path / "fix.csv", ["id", name], [first, flipped]))
    df.remove(root, second)
    df.rename(root, name, "renamed")
    df.rename(root, old.classes[0], "first class")
    added = (
        0 if fixture == "dataset" else df.add(root, write_photos(tmp_path / "new", [50, 51])).rows
    )
    if fixture == "dataset":
        df.remove(root, config="factored")
    assert [item.config for item in df.refresh(root).remade] == ["walr-0.3"]
    assert df.validate(root).notes == ()
    assert df.info(root).format_version == 3
    found = df.diff(FIXTURES / fixture, root)
    assert (found.added, found.removed, found.changed) == (added, 1, 1)
    for config in ("default", "walr-0.3"):
        assert sum(load(root, config).num_rows.values()) == len(before[2][config]) + added - 1
    while df.info(root).history:
        df.undo(root)
    assert df.info(root).configs["walr-0.3"].stale
    df.noise(root, 0.3)
    assert contents(root) == before
    assert df.validate(root).valid
