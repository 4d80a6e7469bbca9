import io
import json
import shutil
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageDraw

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.editing import create
from dataset_factory.hub.fingerprints import Fingerprint
from dataset_factory.schemas.columns import IMAGE
from support.hub_samples import make_photos, rows_of
from support.own_photos import jpeg, photo

REPO = "someone/birds"
JPEG = b"\xff\xd8\xff"


def encoded(pixels, kind):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind)
    return file.getvalue()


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


def test_photos_that_were_stored_with_metadata_go_up_without(hub, toy, tmp_path, loaded):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "SECRET"
    secrets = {"exif": exif, "xmp": b"<x>SECRET</x>", "comment": "SECRET"}
    old = make_photos(toy, tmp_path / "old", tmp_path / "photos", **secrets)
    api.noise(old, 0.3)
    stored = Folder.open(old).manifest
    api.publish(old, REPO, with_images=True)
    files = hub.repos[REPO].files
    assert any("contact-sheet" in path for path in files)
    assert not any(b"SECRET" in content for content in files.values())
    for theirs, ours in zip(loaded(REPO, "walr-0.3")["train"], rows_of(old)["train"], strict=True):
        photos = [row["image"]["bytes"] for row in (theirs, ours)]
        assert b"SECRET" in photos[1] and b"SECRET" not in photos[0]
        assert len({Image.open(io.BytesIO(photo)).tobytes() for photo in photos}) == 1
    assert Folder.open(old).manifest == stored
    assert api.publish(old, REPO, with_images=True).upload_bytes == 0


def test_a_second_config_of_small_photos_sends_under_a_tenth_of_them(hub, toy, tmp_path):
    rng, folder, path = np.random.default_rng(0), Folder.open(toy), tmp_path / "many"
    table = next(folder.batches())[1].take([0] * 1000).drop_columns(["id", "image"])
    photos = [encoded(rng.integers(0, 256, (45, 45, 3), np.uint8), "PNG") for _ in range(1000)]
    table = table.append_column("id", pa.array(map(str, range(1000))))
    table = table.append_column("image", pa.array([{"bytes": photo} for photo in photos], IMAGE))
    with create(path, folder.manifest.replace(configs={}, assets={})) as editor:
        editor.add_config(
            "default", [("train", table)], folder.manifest.config("default").provenance
        )
    api.publish(path, REPO)
    first = hub.uploaded()
    hub.calls.clear()
    api.noise(path, 0.3)
    api.publish(path, REPO)
    assert hub.uploaded() < 0.1 * sum(map(len, photos)) < 0.1 * first


def test_join_restores_the_dataset(hub, imported, originals, tmp_path, loaded):
    api.noise(imported, 0.3)
    api.publish(imported, REPO)
    joined = tmp_path / "joined"
    api.join(REPO, originals / "photos", joined)
    assert Folder.open(joined).manifest == Folder.open(imported).manifest
    assert loaded(joined, "guessed") == rows_of(imported, "guessed")
    assert api.publish(joined, REPO).upload_bytes == 0


def test_join_finds_the_photos_below_a_folder_or_in_an_archive(hub, imported, originals, tmp_path):
    api.publish(imported, REPO, config="default")
    with tarfile.open(tmp_path / "cub.tgz", "w:gz") as archive:
        archive.add(originals / "photos", "CUB_200_2011/images")
        archive.addfile(tarfile.TarInfo("CUB_200_2011/images.txt"))
    shutil.copytree(originals / "photos", tmp_path / "mine [1]" / "CUB_200_2011" / "images")
    for number, photos in enumerate(["cub.tgz", "mine [1]", "mine [1]/CUB_200_2011"]):
        api.join(REPO, photos, f"joined-{number}")
        assert rows_of(tmp_path / f"joined-{number}") == rows_of(imported)


def test_join_refuses_other_photos_and_takes_copies(hub, imported, originals, tmp_path):
    api.publish(imported, REPO, config="default")
    api.pull(REPO, tmp_path / "labels")
    photos = shutil.copytree(originals / "photos", tmp_path / "mine")
    first, second, third = (photos / "bird 3" / f"3-{number}.jpg" for number in range(3))
    Image.open(first).resize((150, 150)).save(first, quality=85)
    shutil.copyfile(photos / "bird 4" / "4-0.jpg", second)
    with pytest.raises(DatasetFactoryError, match=r"1 of the 72 .* not those .*: bird 3/3-1\.jpg"):
        api.join(tmp_path / "labels", photos, tmp_path / "joined")
    second.write_bytes(b"text")
    third.write_bytes(third.read_bytes()[:900])
    with pytest.raises(DatasetFactoryError, match=r"3-1\.jpg is not an image.*\n.*3-2\.jpg can't"):
        api.join(tmp_path / "labels", photos, tmp_path / "joined")
    assert not (tmp_path / "joined").exists()


@pytest.mark.parametrize(("line", "quality"), [(1, 90), (12, 75)])
def test_join_refuses_a_photo_that_differs_in_a_detail(line, quality):
    ImageDraw.Draw(other := photo(0)).line((90, 60, 104, 66), "white", line)
    original = Fingerprint.of(jpeg(photo(0)), "x")
    assert original.matches(Fingerprint.of(jpeg(photo(0), quality), "x"), any_scale=True)
    assert not original.matches(Fingerprint.of(jpeg(other, quality), "x"), any_scale=True)


@given(st.integers(0, 2**32 - 1), st.integers(40, 300), st.integers(40, 300), st.floats(0.5, 2))
def test_a_fingerprint_follows_a_copy_and_no_other_picture(seed, width, height, scale):
    def fingerprint(cells, scale=1, kind="PNG"):
        size = round(width * scale), round(height * scale)
        smooth = Image.fromarray(cells).resize(size, Image.Resampling.BILINEAR)
        return Fingerprint.of(encoded(np.asarray(smooth), kind), "x")

    one, other = np.random.default_rng(seed).integers(0, 256, (2, 5, 5, 3), np.uint8)
    original, scaled = fingerprint(one), fingerprint(one, scale, "JPEG")
    assert original.matches(scaled, any_scale=True)
    assert original.matches(scaled, any_scale=False) == (scaled[:2] == (width, height))
    assert not original.matches(fingerprint(other), any_scale=True)
    assert not original.matches(original._replace(width=width + 9), any_scale=True)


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


def test_linked_photos_go_up_as_clean_copies_or_not_at_all(hub, tmp_path, loaded):
    (photos := tmp_path / "secret-place").mkdir()
    for number in range(4):
        photo(number).save(photos / f"{number}.jpg", comment=b"secret")
    (words := tmp_path / "words.yaml").write_text("attributes: [striped]")
    for name, link in (("linked", True), ("copied", False)):
        api.import_folder(photos, tmp_path / name, vocabulary=words, link=link)
    api.publish(tmp_path / "linked", REPO)
    api.join(REPO, photos, tmp_path / "joined")
    assert rows_of(tmp_path / "joined") == rows_of(tmp_path / "copied")
    api.publish(tmp_path / "linked", REPO, with_images=True)
    assert loaded(REPO) == rows_of(tmp_path / "copied")
    assert not any(b"secret" in content for content in hub.repos[REPO].files.values())
    assert api.publish(tmp_path / "linked", REPO, with_images=True).upload_bytes == 0
