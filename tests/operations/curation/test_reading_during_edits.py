import pytest

import dataset_factory as df
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.editing import edit
from dataset_factory.folder.edits.cells import Cell, set_cells
from dataset_factory.folder.features import dataset_images
from dataset_factory.operations import audit as auditing
from dataset_factory.operations.curation.table_output import csv_target
from support.annotating import BACKBONE
from support.folders import files_holding
from support.quick_annotator import Quick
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


def test_an_annotate_that_outlasts_edits_is_stored_as_stale(folder, monkeypatch):
    ids, fit = folder.labels().ids.tolist(), Quick.fit

    def fit_while_editing(self, *arguments):
        monkeypatch.undo()
        forget(folder, ids[:1])
        df.remove(folder.root, ids[1])
        fit(self, *arguments)

    monkeypatch.setattr(Quick, "fit", fit_while_editing)
    df.annotate(folder.root, "support.quick_annotator:Quick", backbone=BACKBONE)
    now = Folder.open(folder.root)
    assert list(now.manifest.stale_configs) == ["quick"]
    assert now.labels("quick").ids.tolist() == now.labels().ids.tolist()
    assert df.validate(folder.root).valid
    df.purge(folder.root)
    assert files_holding(folder.root, f'"{ids[1]}"', f"'{ids[1]}'") == []


def test_an_audit_that_outlasts_edits_is_stored_as_stale(folder, monkeypatch):
    rank, removed = auditing._suspects, []

    def rank_while_editing(*arguments):
        removed.append((suspects := rank(*arguments))[0].id)
        df.remove(folder.root, removed)
        return suspects

    monkeypatch.setattr(auditing, "_suspects", rank_while_editing)
    df.audit(folder.root, backbone=BACKBONE, text_model="none")
    manifest = Folder.open(folder.root).manifest
    assert list(manifest.stale_results("default")) == ["audit"]
    suspects = manifest.config("default").results["audit"]["suspects"]
    assert suspects
    assert removed[0] not in {suspect["id"] for suspect in suspects}
