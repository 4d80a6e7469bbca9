import csv
import shutil

import pytest

import dataset_factory as df
from support.folders import answer, rows
from support.toy import make_toy


def test_two_versions_differ_by_their_edits_whichever_comes_first(toy, tmp_path):
    old = shutil.copytree(toy, tmp_path / "old")
    df.remove(old, "5-2")
    df.rename(toy, "red square", "crimson square")
    df.rename(toy, "class-3", "three")
    df.remove(toy, ["4-2", "4-3"])
    answer(toy, ("3-2", "crimson square", 0), ("3-3", "red disc", -1))
    found = df.diff(old, toy, out=tmp_path / "diff.csv")
    assert (found.added, found.removed, found.changed, found.cleared) == (1, 2, 2, 1)
    assert found.by_attribute == {"crimson square": 1, "red disc": 1}
    assert found.renamed == {"red square": "crimson square", "class-3": "three"}
    assert (found.classes_changed, found.photos_changed, found.attributes_added) == (0, 0, ())
    lines = list(csv.reader((tmp_path / "diff.csv").read_text().splitlines()))
    assert ["3-2", "label", "crimson square", "1", "0"] in lines
    assert ["5-2", "added", "", "", ""] in lines
    back = df.diff(toy, old)
    assert (back.added, back.removed, back.changed, back.filled) == (2, 1, 2, 1)


def test_two_configs_differ_in_the_cells_that_a_plain_count_finds(toy):
    clean, noisy = rows(toy), rows(toy, "walr-0.3")
    pairs = (zip(clean[r]["attributes"], noisy[r]["attributes"], strict=True) for r in clean)
    expected = sum(a != b for row in pairs for a, b in row)
    assert df.diff(toy, config=["default", "walr-0.3"]).changed == expected > 0
    with pytest.raises(df.DatasetFactoryError, match="two datasets"):
        df.diff(toy)


def test_other_photos_under_the_same_ids_are_a_difference(toy, tmp_path):
    found = df.diff(toy, make_toy(tmp_path / "other", per_class=4, seed=1))
    assert (found.changed, found.photos_changed) == (0, 72)
