import json
import shutil
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.pages.editing import create
from support.hub_samples import rows_of

REPO = "someone/birds"
JPEG = b"\xff\xd8\xff"


def without_images(splits):
    return {
        s: [{k: v for k, v in r.items() if k != "image"} for r in rows]
        for s, rows in splits.items()
    }


def assert_no_photos(repo):
    for path, content in repo.files.items():
        if path.endswith(".parquet"):
            assert not any(
                "bytes" in c.path for c in pq.ParquetFile(pa.BufferReader(content)).schema
            )
        else:
            assert b"JFIF" not in content and not content.startswith(JPEG)
            assert b"data:image" not in content and b"contact-sheet" not in content


def test_photos_stay_out_by_default(hub, imported, loaded, capsys):
    assert not api.publish(imported, REPO).with_images
    assert "`with_images=True`" in capsys.readouterr().err
    assert_no_photos(hub.repos[REPO])
    for config in ("default", "guessed"):
        assert loaded(REPO, config) == without_images(rows_of(imported, config))
    assert f"dataset-factory join {REPO}" in hub.repos[REPO].files["README.md"].decode()
    assert api.validate(REPO).valid


def test_updates_of_labels_send_only_what_is_new(hub, imported):
    api.publish(imported, REPO)
    assert api.publish(imported, REPO).upload_bytes == 0
    api.noise(imported, 0.3)
    hub.calls.clear()
    api.publish(imported, REPO)
    assert len(hub.seen("POST .*/xorbs/")) == 1 and hub.uploaded() < 10_000


def test_with_images_publishes_them_and_a_copy_does_not_pass_them_on(
    hub, imported, tmp_path, loaded
):
    api.publish(imported, REPO)
    api.publish(imported, REPO, with_images=True)
    assert loaded(REPO, "guessed") == rows_of(imported, "guessed")
    assert b"contact-sheet" in hub.repos[REPO].files["README.md"]
    with pytest.raises(DatasetFactoryError, match=r"holds images.*`with_images=True`"):
        api.publish(imported, REPO)
    api.pull(REPO, tmp_path / "copy")
    api.publish(tmp_path / "copy", "another/birds")
    assert_no_photos(hub.repos["another/birds"])


def test_adding_photos_to_a_public_repository_needs_the_flag(hub, imported):
    api.publish(imported, REPO, public=True)
    with pytest.raises(DatasetFactoryError, match="is public"):
        api.publish(imported, REPO, with_images=True)


@pytest.mark.parametrize("layout", ["photos", "images", "CUB_200_2011/images", "archive"])
def test_join_restores_the_dataset(hub, imported, originals, tmp_path, loaded, layout):
    api.noise(imported, 0.3)
    api.publish(imported, REPO)
    photos = originals / "photos" if layout == "photos" else tmp_path / "mine"
    if layout == "archive":
        with tarfile.open(photos, "w:gz") as archive:
            archive.add(originals / "photos", "CUB_200_2011/images")
            archive.addfile(tarfile.TarInfo("CUB_200_2011/images.txt"))
    elif layout != "photos":
        shutil.copytree(originals / "photos", photos / layout)
    joined = tmp_path / "joined"
    api.join(REPO, photos, joined)
    assert Folder.open(joined).manifest == Folder.open(imported).manifest
    assert loaded(joined, "guessed") == rows_of(imported, "guessed")
    assert api.publish(joined, REPO).upload_bytes == 0


def test_a_joined_copy_continues_the_repository(hub, imported, originals, tmp_path, loaded):
    api.publish(imported, REPO)
    api.pull(REPO, tmp_path / "labels")
    api.join(tmp_path / "labels", originals / "photos", tmp_path / "joined")
    api.publish(tmp_path / "joined", REPO, with_images=True)
    assert loaded(REPO) == rows_of(imported)
    api.publish(REPO, "another/birds")
    assert_no_photos(hub.repos["another/birds"])


def test_join_names_missing_photos_and_leaves_nothing(hub, imported, originals, tmp_path):
    api.publish(imported, REPO)
    photos = shutil.copytree(originals / "photos", tmp_path / "mine")
    (photos / "bird 3" / "3-1.jpg").unlink()
    with pytest.raises(DatasetFactoryError, match=r"1 of the 72 photos .* bird 3/3-1\.jpg"):
        api.join(REPO, photos, tmp_path / "joined")
    assert not (tmp_path / "joined").exists()
    with pytest.raises(DatasetFactoryError, match="has its images already"):
        api.join(imported, photos, tmp_path / "joined")


@pytest.mark.parametrize("name", ["../outside.jpg", "/outside.jpg", "C:\\outside.jpg"])
def test_join_reads_only_below_the_photos(imported, originals, tmp_path, name):
    folder = Folder.open(imported)
    split, table = next(folder.batches(columns=["id", "label", "attributes", "locations"]))
    table = table.append_column("file_name", pa.array([name] * len(table)))
    with create(tmp_path / "labels", folder.manifest.replace(configs={}, assets={})) as editor:
        editor.add_config("default", [(split, table)], folder.manifest.config("default").provenance)
    with pytest.raises(DatasetFactoryError, match="outside the folder of photos"):
        api.join(tmp_path / "labels", originals / "photos", tmp_path / "joined")


def test_real_cub_goes_up_without_photos_and_joins_again(hub, real_data, tmp_path):
    api.import_cub(real_data / "cub40", tmp_path / "cub")
    api.publish(tmp_path / "cub", REPO)
    assert_no_photos(hub.repos[REPO])
    assert sum(map(len, hub.repos[REPO].files.values())) < 3e6
    api.join(REPO, real_data / "cub40", tmp_path / "joined")
    manifests = [
        json.loads((tmp_path / n / "manifest.json").read_text()) for n in ("cub", "joined")
    ]
    assert manifests[0] == manifests[1]
