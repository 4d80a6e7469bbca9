import numpy as np
import pytest

import dataset_factory as df
from dataset_factory.folder import undo_records
from dataset_factory.folder.edits.cells import Cell, Conflict
from support.folders import answer, rows, visible


def names(root):
    return df.Folder.open(root).manifest.vocabulary.names


def test_one_label_rewrites_one_shard_and_undo_brings_back_every_byte(toy):
    before, files = rows(toy), visible(toy)
    answer(toy, Cell("3-2", names(toy)[1], 1, [(0.25, 0.5)], expected=0))
    after = rows(toy)
    assert [row for row in before if before[row] != after[row]] == ["3-2"]
    assert after["3-2"]["attributes"][1] == 1
    assert after["3-2"]["locations"][-1] == {"attribute": 1, "x": 0.25, "y": 0.5}
    assert len([name for name in visible(toy).keys() - files if name.endswith(".parquet")]) == 1
    assert df.validate(toy).valid
    assert df.info(toy).configs["walr-0.3"].stale
    assert df.undo(toy).stale_configs == ()
    assert visible(toy) == files


def test_a_point_that_changes_its_attribute_keeps_its_turn(toy):
    first, second = rows(toy)["3-2"]["locations"]
    moved = Cell("3-2", names(toy)[1], 1, [(first["x"], first["y"])])
    answer(toy, Cell("3-2", names(toy)[first["attribute"]], 0), moved)
    assert rows(toy)["3-2"]["locations"] == [{**first, "attribute": 1}, second]


def test_answers_share_an_entry_and_are_undone_singly(toy):
    accepted = answer(toy, Cell("3-2", names(toy)[0], 1))
    assert not df.info(toy).configs["walr-0.3"].stale
    changed = answer(toy, Cell("3-3", names(toy)[1], 1))
    assert df.Folder.open(toy).reviewed() == {"3-2": [0], "3-3": [1]}
    assert [(e.steps, e.labels) for e in df.info(toy).history] == [(2, 1)]
    assert df.info(toy).configs["default"].counts.reviewed == 2
    with pytest.raises(df.DatasetFactoryError, match="no longer the last"):
        df.undo(toy, entry=accepted.id)
    assert df.undo(toy, entry=changed.id).labels == 1
    assert df.Folder.open(toy).reviewed() == {"3-2": [0]}
    df.undo(toy, entry=accepted.id)
    with pytest.raises(df.DatasetFactoryError, match="no edit to undo"):
        df.undo(toy)


def test_a_label_that_changes_otherwise_is_no_longer_reviewed(toy):
    answer(toy, Cell("3-2", names(toy)[0], 1), Cell("3-2", names(toy)[1], 0))
    answer(toy, Cell("3-2", names(toy)[0], 0), reviewed=False)
    assert df.Folder.open(toy).reviewed() == {"3-2": [1]}


@pytest.mark.parametrize(
    ("cell", "error", "message"),
    [
        (Cell("3-2", "red square", 0, expected=-1), Conflict, "changed meanwhile"),
        (Cell("nobody", "red square", 0), df.DatasetFactoryError, "no row 'nobody'"),
        (Cell("3-2", "red sqare", 0), df.DatasetFactoryError, "red sqare"),
        (Cell("3-2", "red square", 2), df.DatasetFactoryError, "1, 0 or -1"),
        (Cell("3-2", "red square", 1, [(0.5, 1.5)]), df.DatasetFactoryError, "from 0 to 1"),
    ],
)
def test_a_bad_cell_changes_nothing(toy, cell, error, message):
    files = visible(toy)
    with pytest.raises(error, match=message):
        answer(toy, Cell("3-3", "red disc", 1), cell)
    assert visible(toy) == files


def test_a_damaged_record_is_refused(toy):
    answer(toy, Cell("3-2", "red square", 0))
    record = undo_records.last_record(toy, df.info(toy).history)
    record.write_bytes(record.read_bytes().replace(b"PAR1", b"PAR2"))
    files = visible(toy)
    with pytest.raises(df.DatasetFactoryError, match="damaged"):
        df.undo(toy)
    assert visible(toy) == files


def test_only_the_latest_records_are_kept(toy, monkeypatch):
    monkeypatch.setattr(undo_records, "DEPTH", 2)
    for name in names(toy)[:3]:
        answer(toy, Cell("3-2", name, -1))
    df.undo(toy)
    df.undo(toy)
    with pytest.raises(df.DatasetFactoryError, match="no record"):
        df.undo(toy)


def test_the_class_matrix_and_the_counts_follow_an_edit_despite_damaged_caches(toy):
    for cache in list(toy.glob(".dataset-factory/shards/*-sums.npz"))[::2]:
        cache.write_bytes(cache.read_bytes().replace(b"\x01\x00\x00\x00", b"\x02\x00\x00\x00"))
    answer(toy, ("3-2", "red square", -1), ("3-3", "red square", 0), ("4-2", "red disc", 1))
    folder = df.Folder.open(toy)
    labels = folder.labels()
    values = np.where(labels.attributes < 0, np.nan, labels.attributes)
    expected = [np.nanmean(values[labels.label == label], axis=0) for label in range(18)]
    np.testing.assert_array_equal(folder.class_matrix(), expected)
    assert folder.manifest.config("default").counts.known == 72 * 9 - 1
