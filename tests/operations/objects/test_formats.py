"""Every format gives the same dataset, and every export comes back unchanged."""

import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

import dataset_factory as df
from dataset_factory.folder.objects import read_objects
from dataset_factory.folder.run_lengths import decode_mask
from dataset_factory.schemas.errors import DatasetFactoryError
from support import object_files as files
from support.object_files import as_coco, contents, each, random_scenes, save

EXPORTS = {"coco": df.export_coco, "cvat": df.export_cvat, "ls": df.export_label_studio}


@pytest.mark.parametrize("seed", range(3))
def test_random_objects_import_alike_from_every_format(tmp_path, seed):
    scenes = random_scenes(tmp_path / "photos", seed)
    splits = set()
    for write, asked in files.WRITERS.items():
        labels, root = write(scenes, tmp_path / write.__name__), tmp_path / f"{write.__name__}-d"
        df.import_objects(tmp_path / "photos", root, labels=labels)
        found, folder = contents(root), df.Folder.open(root)
        assert tuple(q.name for q in folder.manifest.vocabulary.questions) == asked
        splits.add(tuple(photo.split for photo in read_objects(folder).photos))
        for (one, answers), (name, _, thing) in zip(found, each(scenes), strict=True):
            parked = {True: "yes", False: "no", None: None}[thing.parked]
            expected = {"category": thing.category, "colour": thing.colour, "parked": parked}
            assert answers == {q: expected[q] for q in asked if expected[q]}, write
            assert one.photo == name
            assert one.box == pytest.approx(thing.box, abs=1e-6), write
    assert len(splits) == 1


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    """A COCO file with outlines, a mask, a turned box, an empty one and fields of its own."""
    home = tmp_path_factory.mktemp("rich")
    scenes = random_scenes(home / "photos", 7, count=5)
    content = as_coco(scenes)
    first, second, third, *_, last = content["annotations"]
    mask = np.random.default_rng(0).random(scenes["0.png"][0][::-1]) < 0.4
    rle = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    first |= {"segmentation": rle | {"counts": rle["counts"].decode()}, "iscrowd": 1}
    second |= {"segmentation": [[1, 2, 20.5, 3, 9, 21], [4, 4, 8, 4, 8, 9]], "score": 0.25}
    first["attributes"] |= {"marks": ["dent", "rust"], "plate": "AB 123, left"}
    second["attributes"] |= {"marks": []}
    third["attributes"] |= {"rotation": 30.0, "marks": ["rust"]}
    content["annotations"].append(last | {"id": 1, "bbox": [3, 3, 0, 0]})
    content["images"].append(content["images"][0] | {"id": 1, "file_name": "bare.png"})
    (home / "photos" / "bare.png").write_bytes((home / "photos" / "0.png").read_bytes())
    df.import_objects(home / "photos", home / "d", labels=save(home / "cars.json", content))
    return home, content


def test_coco_comes_back_as_it_went_in(rich, tmp_path):
    home, content = rich
    result = df.export_coco(home / "d", tmp_path / "out")
    assert result.files == (tmp_path / "out" / "annotations" / "cars.json",)
    written = json.loads(result.files[0].read_text())
    assert {key: written[key] for key in content} == content
    coco = COCO(result.files[0])
    assert coco.annToMask(coco.anns[503]).sum() > 100
    assert all((tmp_path / "out/images" / i["file_name"]).is_file() for i in coco.imgs.values())


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_imports_again_unchanged(rich, tmp_path, export):
    EXPORTS[export](rich[0] / "d", tmp_path / "out")
    df.import_objects(tmp_path / "out", tmp_path / "again")
    assert_same(rich[0] / "d", tmp_path / "again")


@pytest.mark.parametrize("write", [files.cvat, files.label_studio, files.yolo, files.table])
def test_each_source_goes_through_each_export(tmp_path, write):
    scenes = random_scenes(tmp_path / "photos", 11, count=2)
    df.import_objects(tmp_path / "photos", tmp_path / "d", labels=write(scenes, tmp_path / "in"))
    for name, export in EXPORTS.items():
        export(tmp_path / "d", tmp_path / name)
        df.import_objects(tmp_path / name, tmp_path / f"{name}-d")
        assert_same(tmp_path / "d", tmp_path / f"{name}-d")
    if write is files.label_studio:
        task = json.loads((tmp_path / "ls" / "tasks.json").read_text())[0]
        before = json.loads((tmp_path / "in" / "project.json").read_text())[0]
        assert (task["id"], task["data"]["photo"]) == (40, before["data"]["photo"])
        results = [{**r, "image_rotation": 0} for r in before["annotations"][0]["result"]]
        assert task["predictions"][0]["result"] == results


def assert_same(root, other):
    folders = df.Folder.open(root), df.Folder.open(other)
    assert folders[0].manifest.vocabulary == folders[1].manifest.vocabulary
    photos = [[(p.name, p.size, p.split) for p in read_objects(f).photos] for f in folders]
    assert photos[0] == photos[1]
    for (a, answers), (b, again) in zip(contents(root), contents(other), strict=True):
        assert (a.id, a.photo, a.crowd, a.rotation, answers) == (
            b.id,
            b.photo,
            b.crowd,
            b.rotation,
            again,
        )
        assert a.box == pytest.approx(b.box, abs=1e-6)
        assert [pytest.approx(polygon, abs=1e-6) for polygon in a.polygons] == list(b.polygons)
        assert np.array_equal(*(decode_mask(o.mask) if o.mask else None for o in (a, b)))
        assert a.fields["attributes"].get("plate") == b.fields["attributes"].get("plate")


def test_cvat_declares_every_attribute_that_it_uses(rich, tmp_path):
    root = ElementTree.parse(df.export_cvat(rich[0] / "d", tmp_path / "cars.xml").files[0])
    labels = json.loads((tmp_path / "cars.labels.json").read_text())
    declared = {(label["name"], a["name"]): a for label in labels for a in label["attributes"]}
    for shape in root.iterfind("image/*"):
        for attribute in shape:
            own = declared[shape.get("label"), attribute.get("name")]
            assert own["input_type"] == "text" or attribute.text in own["values"]
    df.export_coco(rich[0] / "d", tmp_path / "cars.json")  # They share the vocabulary file.
    save(tmp_path / "cars.xml", "mine")
    with pytest.raises(DatasetFactoryError, match="exists already"):
        df.export_cvat(rich[0] / "d", tmp_path / "cars.xml")


def test_label_studios_own_sdk_accepts_the_tasks(rich, tmp_path):
    interface = pytest.importorskip("label_studio_sdk.label_interface")
    brush = pytest.importorskip("label_studio_sdk.converter.brush")
    df.export_label_studio(rich[0] / "d", tmp_path / "out")
    form = interface.LabelInterface((tmp_path / "out" / "label-config.xml").read_text())
    form.validate()
    tasks = json.loads((tmp_path / "out" / "tasks.json").read_text())
    for task in tasks:
        assert form.validate_task({"data": task["data"]})
        assert form.validate_prediction(task["predictions"][0], return_errors=True) == []
    (rle,) = (
        r["value"]["rle"] for r in tasks[0]["predictions"][0]["result"] if "rle" in r["value"]
    )
    mask = coco_masks.decode(rich[1]["annotations"][0]["segmentation"])
    assert np.array_equal(brush.decode_rle(rle)[3::4].reshape(mask.shape), 255 * mask)


@pytest.mark.parametrize("export", EXPORTS)
def test_only_the_edited_answers_of_a_model_come_back_as_given(tmp_path, export):
    scenes = random_scenes(tmp_path / "photos", 5, count=4)
    root = tmp_path / "d"
    df.import_objects(tmp_path / "photos", root, labels=files.coco(scenes, tmp_path))
    folder = df.Folder.open(root)
    ids, names = folder.labels().ids, folder.manifest.vocabulary.names
    scores = np.tile([0.9 if n.endswith(("red", "Car")) else 0.05 for n in names], (len(ids), 1))
    pd.DataFrame(scores, pd.Index(ids, name="id"), names).to_csv(tmp_path / "scores.csv")
    df.import_scores(root, tmp_path / "scores.csv", "guess")
    result = EXPORTS[export](root, tmp_path / "out", "guess")
    things = [thing for *_, thing in each(scenes)]
    gaps = [at for at, thing in enumerate(things) if thing.colour is None]
    assert result.by_model == len(gaps) + sum(thing.parked is None for thing in things) > 1
    df.import_objects(tmp_path / "out", tmp_path / "untouched")
    assert_same(root, tmp_path / "untouched")

    row, file = contents(root)[gaps[0]][0].id, result.files[0]
    if export == "cvat":
        tree = ElementTree.parse(file)
        tree.find(f"image/box[attribute='{row}']/attribute[@name='colour']").text = "dark blue"
        tree.write(file)
    elif export == "coco":
        record = (content := json.loads(file.read_text()))["annotations"][gaps[0]]
        assert (
            record["model_answers"]["colour"]["answer"] == record["attributes"]["colour"] == "red"
        )
        assert 0.5 < record["model_answers"]["colour"]["confidence"] <= 1
        record["attributes"]["colour"] = "dark blue"
        save(file, content)
    else:
        for task in (content := json.loads(file.read_text())):
            task["annotations"] = task["predictions"]
            for one in task["annotations"][0]["result"]:
                if (one["id"], one["from_name"]) == (row, "colour"):
                    one["value"]["choices"] = ["dark blue"]
        save(file, content)
    df.import_objects(tmp_path / "out", tmp_path / "edited")
    expected = [answers for _, answers in contents(root)]
    expected[gaps[0]]["colour"] = "dark blue"
    assert [answers for _, answers in contents(tmp_path / "edited")] == expected

    newer = next(at for at, thing in enumerate(things) if thing.colour == "red")
    expected[newer]["colour"] = "vert é"
    df.relabel(root, pd.DataFrame({"id": [contents(root)[newer][0].id], "colour": ["vert é"]}))
    df.relabel(root, file)
    assert [answers for _, answers in contents(root)] == expected
