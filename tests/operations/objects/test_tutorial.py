"""The tutorial from a COCO file to the same file with attributes, with a small backbone."""

import json
from pathlib import Path

import pandas as pd

import dataset_factory as api
from support.annotating import BACKBONE
from support.docs import blocks, commands, run
from support.object_files import save
from support.objects import SIZE, draw_objects


def test_from_a_coco_file_to_the_same_file_with_attributes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = "docs/tutorials/boxes.md"
    found, drawn = draw_objects(Path("photos"), 15)
    is_car = drawn["shape"] == "square"
    truth = pd.DataFrame({"colour": drawn["colour"].replace("green", "white")})
    truth["roof"] = truth["colour"].map({"white": "open"}).fillna("closed").where(is_car)
    size = {"width": SIZE[0], "height": SIZE[1]}
    images = [{"id": at, "file_name": photo.name, **size} for at, photo in enumerate(found.photos)]
    annotations = [
        {"id": at, "image_id": at // 3, "category_id": 2 - int(is_car[at]), "bbox": list(one.box)}
        | {"attributes": truth.loc[at].dropna().to_dict() if at < 15 else {}}
        for at, one in enumerate(found.objects)
    ]
    categories = [{"id": 1, "name": "car"}, {"id": 2, "name": "bus"}]
    save(
        Path("instances.json"),
        {"images": images, "categories": categories, "annotations": annotations},
    )
    save(Path("questions.yaml"), blocks(page, "yaml")[0])
    for words in commands(page):
        if words[0] == "review":  # Its answers arrive here as a table.
            sample = list(api.accuracy("vehicles").to_label)
            api.relabel("vehicles", truth.loc[list(map(int, sample))].assign(id=sample))
        else:
            words = [*words[:-1], "20", "--seed", "4"] if "--sample" in words else words
            run(words + ["--backbone", BACKBONE, "--text-model", "none"] * (words[0] == "annotate"))

    written = json.loads(Path("with-attributes.json").read_text())
    assert (written["images"], written["categories"]) == (images, categories)
    right = []
    for before, after in zip(annotations, written["annotations"], strict=True):
        assert all(after[key] == before[key] for key in ("id", "image_id", "category_id", "bbox"))
        true, by_model = truth.loc[after["id"]].dropna().to_dict(), after.get("model_answers", {})
        assert after["attributes"].keys() == true.keys()
        if after["id"] < 15 or str(after["id"]) in sample:
            assert after["attributes"] == true and not by_model
        else:
            assert by_model.keys() == true.keys()
            right.append(after["attributes"]["colour"] == true["colour"])
    measured = api.accuracy("vehicles").questions["colour"]
    assert len(right) == 10 and measured.low <= sum(right) / len(right) <= measured.high
