"""Publishing a dataset again after it has been edited."""

import io
import json

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.editing import create, edit
from dataset_factory.folder.edits.cells import Cell, set_cells
from dataset_factory.hub.access import open_dataset
from dataset_factory.hub.fingerprints import stored_fingerprints
from dataset_factory.measuring.saving import record_result
from dataset_factory.schemas.columns import IMAGE
from dataset_factory.schemas.remake import Command
from support.hub_samples import add_annotation, rows_of

REPO = "someone/shapes"


def correct(path, row="0-2"):
    with edit(path) as editor:
        set_cells(editor, [Cell(row, "blue disc", 1)], reviewed=True)


def test_what_is_stale_is_refused_until_it_is_made_again(hub, toy, loaded):
    add_annotation(toy)
    api.publish(toy, REPO, tag="v1")
    correct(toy)
    hub.calls.clear()
    with pytest.raises(DatasetFactoryError, match=r"stale: config 'guessed'.*refresh"):
        api.publish(toy, REPO)
    assert not hub.calls
    with pytest.raises(DatasetFactoryError, match=r"before this folder's edits: guessed.*`prune"):
        api.publish(toy, REPO, config="default")
    add_annotation(toy)
    api.publish(toy, REPO)
    assert loaded(REPO) == rows_of(toy) != rows_of(f"{REPO}@v1")
    assert api.diff(f"{REPO}@v1", REPO).changed == 1
    assert open_dataset(REPO).manifest == Folder.open(toy).manifest
    assert open_dataset(REPO).reviewed() == Folder.open(toy).reviewed() != {}


def test_a_stale_result_is_refused(hub, toy):
    record_result(toy, Folder.open(toy), "default", "audit", {"estimated_rate": 0.1})
    correct(toy)
    with pytest.raises(DatasetFactoryError, match="stale: the audit result of 'default'"):
        api.publish(toy, REPO, dry_run=True)


def test_an_edit_and_its_undoing_are_updates(hub, toy):
    api.noise(toy, 0.3)
    api.publish(toy, REPO)
    first = hub.repos[REPO].files
    api.rename(toy, "red disc", "red circle")
    api.publish(toy, REPO)
    assert "red circle" in open_dataset(REPO).manifest.config("walr-0.3").attributes
    api.undo(toy)
    api.publish(toy, REPO)
    assert hub.repos[REPO].files == first


def test_a_colleagues_edit_is_not_overwritten(hub, toy, tmp_path):
    api.publish(toy, REPO)
    api.pull(REPO, tmp_path / "theirs")
    correct(tmp_path / "theirs")
    api.publish(tmp_path / "theirs", REPO)
    with pytest.raises(DatasetFactoryError, match=r"has edits that this folder lacks.*`pull`"):
        api.publish(toy, REPO)
    correct(toy, "0-3")
    with pytest.raises(DatasetFactoryError, match="has edits that this folder lacks"):
        api.publish(toy, REPO)


def test_results_from_two_folders_keep_their_own_origins(hub, toy, tmp_path):
    api.publish(toy, REPO)
    api.pull(REPO, tmp_path / "theirs")
    for path, method in ((tmp_path / "theirs", "ale"), (toy, "eszsl")):
        record_result(
            path, Folder.open(path), "default", "gzsl", {method: {"zsl": 1}}, Command(method)
        )
        api.publish(path, REPO)
    origins = open_dataset(REPO).manifest.config("default").result_origins["gzsl"]
    assert [origin.command.name for origin in origins.values()] == ["ale", "eszsl"]


@pytest.mark.parametrize("with_images", [False, True])
def test_a_removed_photo_leaves_the_upload(hub, imported, with_images, capsys):
    with edit(imported) as editor:
        editor.manifest = editor.manifest.replace(
            configs={"default": editor.manifest.config("default").replace(results={})}
        )
    api.noise(imported, 0.3)
    api.publish(imported, REPO, with_images=with_images)
    before, gone = open_dataset(REPO).manifest, rows_of(imported)["train"][0]
    api.remove(imported, gone["id"])
    with pytest.raises(DatasetFactoryError, match=r"before this folder's edits: walr-0\.3"):
        api.publish(imported, REPO, config="default", with_images=with_images)
    api.publish(imported, REPO, config="default", with_images=with_images, prune=True)
    published, files = open_dataset(REPO), hub.repos[REPO].files
    assert gone["id"] not in {*published.labels().ids, *stored_fingerprints(published)}
    assert not any(gone["image"]["bytes"] in content for content in files.values())
    assert len(before.assets) == 1 and not {f.path for f in before.assets.values()} & set(files)
    assert ("earlier commits" in capsys.readouterr().err) == with_images


def test_filled_labels_are_counted_published_and_joined(hub, imported, originals, tmp_path):
    with edit(imported) as editor:
        set_cells(editor, [Cell("0-2", "blue disc", -1)], reviewed=False)
    add_annotation(imported, "fresh")
    api.fill(imported, config="fresh")
    api.publish(imported, REPO, config="filled")
    assert "| filled | 72 | 26 | 647 | 1 | 0 | 0 |" in hub.repos[REPO].files["README.md"].decode()
    api.join(REPO, originals / "photos", tmp_path / "joined")
    assert rows_of(tmp_path / "joined", "filled") == rows_of(imported, "filled")


def test_every_kind_of_column_and_file_goes_up_and_comes_back(hub, toy, tmp_path, loaded):
    def richer(table):
        depth = io.BytesIO()
        Image.fromarray(np.full((4, 4), 40_000, np.uint16)).save(depth, "PNG")
        passes = pa.array([{"bytes": depth.getvalue()}] * len(table), IMAGE)
        return table.append_column("depth", passes).append_column("normal", table["image"])

    folder, path = Folder.open(toy), tmp_path / "rich"
    with create(path, folder.manifest.replace(configs={}, assets={})) as editor:
        rows = ((split, richer(table)) for split, table in folder.batches())
        editor.add_config("default", rows, folder.manifest.config("default").provenance)
        mesh = editor.add_file("assets", "duck.obj", b"v 0 0 0\n")
        editor.manifest = editor.manifest.replace(source_files={"duck": mesh})
    api.publish(path, REPO)
    assert f"[duck]({mesh.path})" in hub.repos[REPO].files["README.md"].decode()
    assert loaded(REPO)["train"][0]["depth"].getpixel((0, 0)) == 40_000
    api.pull(REPO, tmp_path / "copy")
    assert api.validate(tmp_path / "copy").valid
    assert Folder.open(tmp_path / "copy").manifest == Folder.open(path).manifest


def test_a_repository_of_format_1_is_pulled_edited_and_updated(hub, released, tmp_path):
    assert json.loads(released.files["manifest.json"])["format_version"] == 1
    api.pull(released.name, copy := tmp_path / "copy")
    assert not any(f.path.startswith("data/") for f in changes(api.publish(copy, released.name)))
    api.remove(copy, Folder.open(copy).labels().ids[0])
    api.publish(copy, released.name, config="default", prune=True)
    assert rows_of(released.name) == rows_of(copy)


def changes(publication):
    return [file for file in publication.files if file.action != "unchanged"]
