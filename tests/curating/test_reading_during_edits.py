import pytest

import dataset_factory as df
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.editing import edit
from dataset_factory.folder.edits.cells import Cell, set_cells
from dataset_factory.folder.features import dataset_images
from dataset_factory.operations.curation.table_output import csv_target
from support.toy import make_toy


@pytest.fixture
def folder(tmp_path):
    return Folder.open(make_toy(tmp_path / "toy", per_class=3))


def forget(folder, ids, column=0):
    name = folder.manifest.vocabulary.names[column]
    with edit(folder.root) as editor:
        set_cells(editor, [Cell(row, name, -1) for row in ids])


def test_images_are_read_to_the_end_while_every_shard_is_replaced(folder):
    expected, found = list(dataset_images(folder)), []
    ids = [image.name for image in expected]
    for image in dataset_images(folder):
        if len(found) % 7 == 0:
            forget(folder, ids, len(found) // 7)
        found.append(image)
    assert found == expected
    assert not any(
        (folder.root / f.path).exists() for f in folder.manifest.config("default").shards
    )


@pytest.mark.parametrize("row", [-1, -2])
def test_a_removed_row_stops_the_reader_with_the_cause(folder, row):
    ids, images = folder.labels().ids.tolist(), dataset_images(folder)
    next(images)
    df.remove(folder.root, ids[row])
    with pytest.raises(DatasetFactoryError, match=r"Another command changed .* Run this again"):
        list(images)


def test_a_replaced_file_is_told_from_a_lost_one(folder):
    forget(folder, folder.labels().ids)
    with pytest.raises(DatasetFactoryError, match="Another command changed"):
        folder.labels()
    now = Folder.open(folder.root)
    now.path(now.manifest.config("default").shards[0]).unlink()
    with pytest.raises(DatasetFactoryError, match="is missing from"):
        now.labels()


def test_a_table_can_be_written_beside_a_file_that_cant(tmp_path, monkeypatch):
    (tmp_path / "theirs.txt").touch()
    monkeypatch.setattr("os.access", lambda path, mode: "theirs" not in str(path))
    assert csv_target(tmp_path / "out.csv", False) == tmp_path / "out.csv"
