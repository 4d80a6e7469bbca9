import io
import json

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.editing import create
from dataset_factory.folder.run_lengths import encode_mask
from dataset_factory.schemas.labels import from_matrix, keypoint_column
from support import cli
from support.hub_samples import rows_of


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)), st.integers(1, 40))
def test_run_lengths_are_those_of_pycocotools(pattern, scale):
    mask = np.kron(pattern, np.ones((scale, scale), bool))
    expected = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    assert encode_mask(mask) == {"size": expected["size"], "counts": expected["counts"].decode()}


def test_pycocotools_reads_our_masks_boxes_and_labels(rendered, tmp_path):
    result = api.export_coco(rendered, tmp_path / "coco", config="walr-0.5")
    attributes, wrong = Folder.open(rendered).manifest.vocabulary.attributes, 0
    for split, rows in rows_of(rendered, "walr-0.5").items():
        coco = COCO(result.path / result.splits[split].file)
        for image, row in zip(coco.imgs.values(), rows, strict=True):
            written = result.path / "images" / split / image["file_name"]
            assert written.read_bytes() == row["image"]["bytes"] and image["row_id"] == row["id"]
            ours = np.asarray(Image.open(io.BytesIO(row["mask"]["bytes"])))
            found = zip(coco.imgToAnns[image["id"]], row["objects"], row["locations"], strict=True)
            for number, (instance, brick, at) in enumerate(found, 1):
                assert np.array_equal(coco.annToMask(instance), ours == number)
                assert coco_masks.toBbox(instance["segmentation"]).tolist() == instance["bbox"]
                assert instance["area"] == brick["visible_pixels"]
                assert (
                    coco.cats[instance["category_id"]]["name"] == attributes[at["attribute"]].name
                )
                true = attributes[instance["true_category_id"] - 1]
                assert (true.adjective, true.part) == (brick["color"], brick["shape"])
                wrong += instance["category_id"] != instance["true_category_id"]
    assert wrong


def test_a_photos_box_and_keypoints_become_an_instance_of_its_class(toy, tmp_path):
    folder = Folder.open(toy)
    split, table = next(folder.batches())
    table = table.append_column(
        "bbox", from_matrix("bbox", np.tile([4, 6, 20, 30], (len(table), 1)))
    )
    no_class = np.r_[table["label"].to_numpy()[:-1], -1]
    place = table.schema.get_field_index("label")
    table = table.set_column(place, table.field(place), [no_class])
    points = np.tile([[0.25, 0.5], [np.nan, np.nan]], (len(table), 1, 1))
    table = table.append_column("keypoints", keypoint_column(points))
    vocabulary = folder.manifest.vocabulary.replace(keypoints=("beak", "tail"))
    manifest = folder.manifest.replace(vocabulary=vocabulary, configs={}, assets={})
    with create(tmp_path / "birds", manifest) as editor:
        editor.add_config("default", [(split, table)], folder.manifest.config("default").provenance)
    (tmp_path / "empty").mkdir()
    api.export_coco(tmp_path / "birds", tmp_path / "empty")
    assert sorted(p.name for p in (tmp_path / "empty").iterdir()) == ["annotations", "images"]
    coco = COCO(tmp_path / "empty" / "annotations" / "instances_train.json")
    first = coco.anns[1]
    assert (first["bbox"], first["keypoints"]) == ([4, 6, 20, 30], [24, 48, 2, 0, 0, 0])
    assert coco.cats[first["category_id"]]["name"] == "class-0"
    last = coco.anns[len(table)]
    assert coco.imgs[last["image_id"]]["class"] is None
    assert coco.cats[last["category_id"]]["name"] == "unknown class"


def test_clevr_relationships_agree_with_what_the_camera_sees(rendered, tmp_path):
    done = cli("export", "clevr", rendered, tmp_path / "clevr", "--json")
    for split, rows in rows_of(rendered).items():
        file = json.loads(done.stdout)["splits"][split]["file"]
        content = json.loads((tmp_path / "clevr" / file).read_text())
        assert content["info"]["split"] == split
        for index, (scene, row) in enumerate(zip(content["scenes"], rows, strict=True)):
            assert scene["image_filename"] == f"CLEVR_{split}_{index:06}.png"
            assert (tmp_path / "clevr" / "images" / split / scene["image_filename"]).exists()
            check_scene(scene, row)


def check_scene(scene, row):
    objects, related = scene["objects"], scene["relationships"]
    assert set(related) == {"left", "right", "front", "behind"}
    for found, brick in zip(objects, row["objects"], strict=True):
        assert all(found[key] == brick[key] for key in ("color", "shape", "material", "size"))
        np.testing.assert_allclose(found["3d_coords"], brick["position"], atol=1e-5)
    # Sideways distance from the camera's axis, and distance along it, from the pixels alone.
    side = [(o["pixel_coords"][0] - 80) * o["pixel_coords"][2] / 175 for o in objects]
    depth = [o["pixel_coords"][2] + 0.47 * o["3d_coords"][2] for o in objects]
    for i, j in np.ndindex(len(objects), len(objects)):
        assert (j in related["left"][i]) == (i in related["right"][j])
        assert (j in related["front"][i]) == (i in related["behind"][j])
        for name, gap in (("left", side[i] - side[j]), ("front", depth[i] - depth[j])):
            if abs(gap - 0.2) > 0.1:
                assert (j in related[name][i]) == (gap > 0.2)


def test_what_cannot_be_exported_is_refused_and_nothing_is_lost(toy, rendered, tmp_path):
    with pytest.raises(DatasetFactoryError, match="has no boxes"):
        api.export_coco(toy, tmp_path / "out")
    with pytest.raises(DatasetFactoryError, match="has no scenes"):
        api.export_clevr(toy, tmp_path / "out")
    with pytest.raises(DatasetFactoryError, match="is not empty"):
        api.export_coco(rendered, toy)
    assert not (tmp_path / "out").exists() and api.validate(toy).valid


def test_a_users_folder_of_the_drafts_name_is_left_alone(rendered, tmp_path):
    (tmp_path / ".out.part").mkdir()
    (mine := tmp_path / ".out.part/notes.txt").write_text("mine")
    with pytest.raises(DatasetFactoryError, match="in the way"):
        api.export_coco(rendered, tmp_path / "out")
    assert mine.read_text() == "mine"


def test_an_export_takes_over_from_a_killed_one_but_not_from_a_running_one(rendered, tmp_path):
    work = tmp_path / "out/.out.part"
    (work / "export/images/train").mkdir(parents=True)
    (work / "export/images/train/half.png").touch()
    with FileLock(work / "lock"), pytest.raises(DatasetFactoryError, match="Another export"):
        api.export_coco(rendered, tmp_path / "out")
    api.export_coco(rendered, tmp_path / "out")
    assert sorted(p.name for p in (tmp_path / "out").iterdir()) == ["annotations", "images"]
    assert len(list(tmp_path.glob("out/images/*/*"))) == 16
