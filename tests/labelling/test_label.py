import csv
import io
import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import hf_hub_download
from PIL import Image

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from support.annotating import BACKBONE, BRIEFLY, image_files, run_here
from support.toy import VOCABULARY, make_toy


@pytest.fixture(scope="module")
def folder(cached_toy, tmp_path_factory):
    root = shutil.copytree(cached_toy, tmp_path_factory.mktemp("labelled") / "toy")
    api.annotate(root, "zsla", **BRIEFLY)
    return Folder.open(root)


@pytest.fixture
def saved(folder):
    return folder.path(folder.manifest.configs["zsla"].extras["annotator.safetensors"])


@pytest.fixture
def photos(cached_toy, tmp_path):
    """Rows 0-0 and 5-1 of the toy, the first also stored on its side with an alpha channel."""
    files, root = image_files(cached_toy), tmp_path / "photos"
    (root / "más").mkdir(parents=True)
    (root / "=a.png").write_bytes(files["0-0"])
    (root / "más" / "b.PNG").write_bytes(files["5-1"])
    (root / "notes.txt").write_text("not an image")
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = Image.open(io.BytesIO(files["0-0"])).transpose(Image.Transpose.ROTATE_90)
    turned.convert("RGBA").save(root / "turned.png", exif=exif)
    return root


def test_new_images_get_the_scores_that_the_dataset_got(folder, saved, photos):
    expected = folder.labels("zsla").align(["0-0", "5-1", "0-0"])
    for source in (folder.root, saved):
        result = api.label(source, photos)
        assert result.files == ("=a.png", "más/b.PNG", "turned.png")
        np.testing.assert_allclose(result.scores, expected.scores, rtol=0.2)
        np.testing.assert_allclose(result.scores[0], result.scores[2], rtol=1e-4)


def test_labels_are_written_as_csv_or_json_lines(saved, photos, tmp_path, capsys):
    result = api.label(saved, photos, tmp_path / "out.csv")
    header, *rows = csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))
    assert header == ["file", *VOCABULARY.names]
    assert rows[0] == ["'=a.png", *map(str, result.labels[0])]
    run_here("label", saved, photos, "--out", tmp_path / "out.jsonl", "--json")
    lines = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert lines == json.loads(capsys.readouterr().out)["images"]
    assert lines[1]["attributes"] == result.positives(1)


def test_heic_photos_and_linked_folders_are_read_and_the_csv_imports_again(saved, photos, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    Image.open(photos / "=a.png").save(elsewhere / "-phone.HEIC")
    shutil.copy(photos / "=a.png", photos / "-f2.png")
    (photos / "linked").symlink_to(elsewhere)
    result = api.label(saved, photos, tmp_path / "out.csv")
    assert {"-f2.png", "linked/-phone.HEIC"} < set(result.files)
    api.import_folder(photos, tmp_path / "again", labels=tmp_path / "out.csv")
    again = Folder.open(tmp_path / "again").labels().align(result.files)
    np.testing.assert_array_equal(again.select(result.attributes).attributes, result.labels)


def test_scores_without_an_annotator_leave_no_doubt_which_is_meant(own_toy, photos):
    api.annotate(own_toy, "score-noise", eta=0.2)
    api.annotate(own_toy, "linear", backbone=BACKBONE)
    expected = api.label(own_toy, photos, config="linear").scores
    np.testing.assert_array_equal(api.label(own_toy, photos).scores, expected)


def test_an_existing_file_is_kept(saved, photos, tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(DatasetFactoryError, match="overwrite=True"):
        api.label(saved, photos, tmp_path / "labels.csv")
    assert (tmp_path / "labels.csv").read_text() == "mine"


def test_every_damaged_image_is_named(saved, photos, tmp_path):
    (photos / "cut.png").write_bytes((photos / "=a.png").read_bytes()[:100])
    (photos / "empty.jpg").touch()
    with pytest.raises(DatasetFactoryError, match=r"(?s)cut\.png.*empty\.jpg"):
        api.label(saved, photos, tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_files_that_are_not_annotators_are_refused(saved, photos, tmp_path):
    file, content = tmp_path / "x.safetensors", saved.read_bytes()
    for bad, cause in [
        (content[:-50], "not a whole annotator"),
        (content.replace(b"method.bias", b"method.bass"), "not a whole annotator"),
        (content.replace(b'format_version\\":3', b'format_version\\":9'), "Upgrade"),
        (safetensors.numpy.save({"w": np.zeros(1)}), "not an annotator"),
    ]:
        file.write_bytes(bad)
        with pytest.raises(DatasetFactoryError, match=cause):
            api.label(file, photos)


def test_an_annotator_fitted_on_local_weights_asks_for_them(photos, tmp_path):
    weights = hf_hub_download(f"timm/{BACKBONE}", "model.safetensors")
    root = make_toy(tmp_path / "small", per_class=3)
    api.annotate(root, "zsla", weights=weights, **BRIEFLY)
    assert weights not in (root / "manifest.json").read_text()
    with pytest.raises(DatasetFactoryError, match="`weights`"):
        api.label(root, photos)
    assert api.label(root, photos / "=a.png", weights=weights).files == ("=a.png",)
