"""What is particular to each format of boxes, and boxes that don't fit their photos."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps
from pycocotools import mask as coco_masks

import dataset_factory as df
from dataset_factory.folder.run_lengths import decode_mask
from dataset_factory.schemas.answers import to_answers
from dataset_factory.schemas.errors import DatasetFactoryError
from dataset_factory.sources.labels.options import LabelOptions
from dataset_factory.sources.object_files.reading import read_object_files
from support.object_files import contents, save

CATEGORIES = [{"id": 1, "name": "car"}, {"id": 2, "name": "bus"}]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    Image.new("RGB", (200, 100)).save("photos/7.jpg")


def coco(*annotations, size=(200, 100), **more):
    image = {"id": 7, "file_name": "7.jpg", "width": size[0], "height": size[1]}
    common = {"image_id": 7, "category_id": 1, "bbox": [10, 20, 30, 40]}
    records = [{"id": id, **common, **own} for id, own in enumerate(annotations, 1)]
    return {"images": [image], "categories": CATEGORIES, "annotations": records, **more}


def read(files, vocabulary=None, box_format=None, min_score=None, **options):
    """The objects of files with these names and contents, and each one's answers."""
    paths = [save(Path(name), content) for name, content in files.items()]
    words = vocabulary and save(Path("questions.yaml"), vocabulary)
    options = LabelOptions(**options)
    result = read_object_files(Path("photos"), paths, words, options, box_format, min_score)
    names = [question.name for question in result.given.vocabulary.questions]
    rows = to_answers(result.given.attributes, result.given.vocabulary)
    answers = [{n: a for n, a in zip(names, row, strict=True) if a} for row in rows]
    return result.found.objects, answers


def cvat(shapes, labels=""):
    meta = f"<meta><task><owner><email>a@b.c</email></owner><labels>{labels}</labels></task></meta>"
    image = f'<image id="0" name="7.jpg" width="200" height="100">{shapes}</image>'
    return {"a.xml": f"<annotations>{meta}{image}</annotations>"}


def test_fashionpedia_and_paco_give_and_take_attribute_ids():
    listed = [("fit", "tight"), ("fit", "loose"), ("print", "dots"), ("print", "plain (pattern)")]
    attributes = [{"id": i, "name": n, "supercategory": s} for i, (s, n) in enumerate(listed)]
    fashion = coco({"attribute_ids": [1, 2, 3]}, {"attribute_ids": [0]}, attributes=attributes)
    assert read({"f.json": fashion})[1] == [
        {"category": "car", "fit": "loose", "print": "dots; plain (pattern)"},
        {"category": "car", "fit": "tight"},
    ]
    assert read({"f.json": fashion}, unlisted="absent")[1][1]["print"] == "none of these"
    paco = coco(
        {"attribute_ids": [0, 3], "unknown_fit": 0, "unknown_print": 1},
        attributes=[a | {"supercategory": "ATTR"} for a in attributes],
        attr_type_to_attr_idxs={"fit": [0, 1], "print": [2, 3]},
    )
    df.import_objects("photos", "d", labels=save(Path("paco.json"), paco))
    assert contents("d")[0][1] == {"category": "car", "fit": "tight"}
    df.relabel("d", pd.DataFrame({"id": ["1"], "print": ["dots"]}))
    (record,) = json.loads(df.export_coco("d", "out.json").files[0].read_text())["annotations"]
    assert (record["attribute_ids"], record["unknown_print"]) == ([0, 2], 0)


def test_a_detectors_results_take_their_names_from_a_coco_file():
    box = {"image_id": 7, "bbox": [1, 2, 30, 40]}
    results = [box | {"category_id": 2, "score": 0.9}, box | {"category_id": 1, "score": 0.1}]
    assert read({"r.json": results})[1] == [{"category": "2"}, {"category": "1"}]
    objects, answers = read({"r.json": results, "val.json": coco({})}, min_score=0.5)
    assert answers == [{"category": "bus"}] and objects[0].fields["other"]["score"] == 0.9


def test_files_for_each_split_keep_their_names_and_ids():
    for split in ("train", "test"):
        save(Path(f"set/{split}/_annotations.coco.json"), coco({}))
        Image.new("RGB", (200, 100), len(split)).save(f"set/{split}/7.jpg")
    df.import_objects("set", "d")
    splits = df.Folder.open("d").to_pandas()["split"].to_dict()
    assert splits == {"train/7.jpg:1": "train", "test/7.jpg:1": "test_seen"}
    written = df.export_coco("d", "out").files
    assert [json.loads(file.read_text())["annotations"][0]["id"] for file in written] == [1, 1]
    df.import_objects("out", "again")
    assert df.Folder.open("again").to_pandas()["split"].to_dict() == splits


def test_a_vocabulary_may_depend_on_the_category_without_listing_it():
    words = "questions:\n  Roof: {options: [open, shut], only_for: {category: [car]}}"
    content = coco({"attributes": {"roof": "Open", "plate": "x1"}}, {"category_id": 2})
    assert read({"a.json": content}, words)[1] == [
        {"category": "car", "Roof": "open"},
        {"category": "bus", "Roof": "not applicable"},
    ]


def test_fields_are_kept_as_columns_or_ignored_altogether():
    content = coco({"score": 0.5, "attributes": {"by": "a@b.c"}})
    content["images"][0] |= {"weather": "rain", "owner": "a@b.c"}
    labels = save(Path("a.json"), content)
    df.import_objects(
        "photos", "d", labels=labels, keep=["score", "weather"], ignore=["by", "owner"]
    )
    assert df.Folder.open("d").to_pandas().loc["1", ["score", "weather"]].tolist() == [0.5, "rain"]
    assert "a@b.c" not in df.export_coco("d", "out.json").files[0].read_text()
    with pytest.raises(DatasetFactoryError, match=r"`ignore` names 'ownr'.*Is 'owner' meant"):
        read({"a.json": content}, ignore=["ownr"])


def test_yolo_outlines_poses_and_scores():
    lines = "0 0.1 0.1 0.5 0.1 0.3 0.9\n\n1 0.5 0.5 0.2 0.4 0.75"
    objects, _ = read({"l/7.txt": lines, "l/classes.txt": "car\nbus\n"})
    assert objects[0].polygons == [[20, 10, 100, 10, 60, 90]] and objects[0].box == (20, 10, 80, 80)
    assert objects[1].box == (80, 30, 40, 40) and objects[1].fields["other"] == {"score": 0.75}
    names = "names: {0: car, 1: bus}\nkpt_shape: [1, 3]"
    (one,), _ = read({"p/data.yaml": names, "p/7.txt": "1 0.5 0.5 0.2 0.4 0.25 0.5 2"})
    assert one.box == (80, 30, 40, 40) and one.fields["other"] == {"keypoints": [50, 50, 2]}


def test_cvats_shapes_tags_and_declared_attributes(caplog):
    roof = "<name>Roof</name><input_type>select</input_type><values>Open\nShut</values>"
    labels = (
        f"<label><name>car</name><attributes><attribute>{roof}</attribute></attributes></label>"
    )
    shapes = """<tag label="night"/>
        <box label="car" xtl="10" ytl="20" xbr="50" ybr="40" rotation="90" occluded="1" z_order="4">
          <attribute name="Roof">Open</attribute></box>
        <ellipse label="bus" cx="50" cy="40" rx="10" ry="5"/>
        <mask label="bus" rle="1, 2, 1, 1, 1" left="5" top="7" width="3" height="2"/>"""
    files = cvat(shapes, f"{labels}<label><name>bus</name></label>")
    (box, ellipse, mask), answers = read(files)
    assert box.bbox((200, 100)) == pytest.approx((20, 10, 20, 40)) and ellipse.box == (
        40,
        35,
        20,
        10,
    )
    assert np.argwhere(decode_mask(mask.mask)).tolist() == [[7, 6], [7, 7], [8, 6]]
    assert answers[0] == {"category": "car", "Roof": "Open", "occluded": "yes"}
    assert answers[1]["Roof"] == "not applicable" and "whole photos" in caplog.text
    df.import_objects("photos", "d", labels="a.xml")
    text = df.export_cvat("d", "out.xml").files[0].read_text()
    for part in ('<tag label="night"', 'rle="1, 2, 1, 1, 1"', 'rx="10"', 'z_order="4"', ">Open<"):
        assert part in text
    assert "a@b.c" not in text


def test_label_studio_turns_a_box_about_its_corner():
    value = {"x": 50, "y": 10, "width": 20, "height": 30, "rotation": 90}
    frame = {"original_width": 200, "original_height": 100, "type": "rectanglelabels"}
    results = [frame | {"id": n, "value": value | {"rectanglelabels": [n]}} for n in ("car", "bus")]
    task = {"data": {"image": "7.jpg"}, "annotations": [{"result": results}]}
    assert read({"a.json": [task]})[0][0].bbox((200, 100)) == pytest.approx((70, 10, 30, 40))
    task["annotations"] *= 2
    with pytest.raises(DatasetFactoryError, match="task 1 has 2 annotations"):
        read({"a.json": [task]})


@pytest.mark.parametrize(
    ("headings", "numbers", "options"),
    [
        ("left,top,width,height", "110,20,30,40", {}),
        ("x_center,y_center,w,h", "0.625,0.4,0.15,0.4", {}),
        ("x,y,w,h", "125,40,30,40", {"box_format": "cxcywh"}),
        ("bbox", '"[110, 20, 140, 60]"', {"box_format": "xyxy"}),
        ("x1,y1,x2,y2", "55,20,70,60", {"coordinates": "percent"}),
    ],
)
def test_a_tables_boxes(headings, numbers, options):
    table = f"image,label,{headings}\n7.jpg,car,{numbers}\n7.jpg,bus,{numbers}\n"
    assert read({"a.csv": table}, **options)[0][0].box == (110, 20, 30, 40)


def test_import_folder_points_to_import_objects():
    table = "image,colour,xmin,ymin,xmax,ymax\n7.jpg,red,2,2,9,9\n7.jpg,blue,3,3,9,9\n"
    for file in (save(Path("a.csv"), table), save(Path("a.json"), coco({}))):
        with pytest.raises(DatasetFactoryError, match="import objects"):
            df.import_folder("photos", "d", labels=file)


def test_relabel_finds_renumbered_boxes_by_their_places(caplog):
    one, other, new = ({"bbox": [x, 20, 30, 40]} for x in (10, 14, 150))
    df.import_objects("photos", "d", labels=save(Path("a.json"), coco(one, other)))
    df.relabel("d", save(Path("b.json"), coco(other | {"category_id": 2}, new)))
    assert [answers["category"] for _, answers in contents("d")] == ["car", "bus"]
    assert "Passed over 1 box" in caplog.text


def test_relabel_knows_a_photo_by_the_name_that_the_imported_file_gave_it():
    content = coco({})
    content["images"][0]["file_name"] = "elsewhere/7.jpg"
    df.import_objects("photos", "d", labels=save(Path("a.json"), content))
    df.export_coco("d", "out.json")
    back = json.loads(Path("out.json").read_text())
    assert back["images"][0]["file_name"] == "elsewhere/7.jpg"
    back["annotations"][0]["category_id"] = 2
    df.relabel("d", save(Path("out.json"), back))
    assert [answers["category"] for _, answers in contents("d")] == ["bus"]


def test_a_dataset_of_photos_still_takes_a_cvat_file_as_tags():
    tags = '<tag label="night"/><tag label="rain"/>'
    df.import_folder("photos", "d", labels=save(Path("a.csv"), "image,night,rain\n7.jpg,0,1"))
    df.relabel("d", save(Path("a.xml"), cvat(tags)["a.xml"]))
    assert df.Folder.open("d").to_pandas().loc["7.jpg", "night"] == "yes"


def test_a_model_replaces_unknown_but_no_value_of_the_users_file():
    content = coco({"attributes": {"roof": "unknown", "seats": 5}}, {"attributes": {"roof": "n/a"}})
    words = save(Path("q.yaml"), "questions:\n  roof: [open, shut]\n")
    df.import_objects("photos", "d", labels=save(Path("a.json"), content), vocabulary=words)
    more = "  seats: [2, 5]\n  category: [bus, car]"
    df.vocabulary("d", save(words, words.read_text() + more))
    scores = "id,roof::open,roof::shut,seats::2,seats::5\n1,.9,.1,.9,.1\n2,.9,.1,.9,.1"
    df.import_scores("d", save(Path("s.csv"), scores), "guess")
    for config, expected in {
        "default": [{"roof": "unknown", "seats": 5}, {"roof": "n/a"}],
        "guess": [{"roof": "open", "seats": 5}, {"roof": "open", "seats": "2"}],
    }.items():
        written = json.loads(df.export_coco("d", f"{config}.json", config).files[0].read_text())
        assert [record["attributes"] for record in written["annotations"]] == expected


def test_odd_boxes_are_named(caplog):
    boxes = [[190, 90, 30, 30], [5, 5, 2, 50], [5, 5, 0, 9], [300, 5, 9, 9]]
    objects, _ = read({"a.json": coco(*({"bbox": box} for box in boxes), {"iscrowd": 1})})
    assert [one.id for one in objects] == ["1", "2", "5"]
    for words in (
        "(1) over the photo's edge",
        "(2) under 4 pixels",
        "photo: 3, 4",
        "(5) marked as",
    ):
        assert words in caplog.text


@pytest.mark.parametrize("turn", [1, 3, 5, 6, 7, 8])
@pytest.mark.parametrize("scale", [1, 2])
def test_boxes_and_masks_follow_a_photo_that_is_turned_or_resized(turn, scale):
    """The boxes are for the pixels as stored, but for turn 3, where the size can't tell."""
    pixels, exif = np.zeros((100, 200), np.uint8), Image.Exif()
    pixels[20:60, 10:40], exif[274] = 255, turn
    Image.fromarray(pixels[::-1, ::-1] if turn == 3 else pixels).save("photos/7.jpg", exif=exif)
    rle = coco_masks.encode(
        np.asfortranarray(np.kron(pixels > 0, np.ones((scale, scale), np.uint8)))
    )
    own = {"bbox": [n * scale for n in (10, 20, 30, 40)]}
    own["segmentation"] = rle | {"counts": rle["counts"].decode()}
    (one,), _ = read({"a.json": coco(own, size=(200 * scale, 100 * scale))})
    seen = ImageOps.exif_transpose(Image.open("photos/7.jpg")).point(lambda v: 255 * (v > 127))
    x, y, width, height = one.box
    assert (x, y, x + width, y + height) == seen.getbbox()
    assert np.array_equal(decode_mask(one.mask), np.asarray(seen) > 0)


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"a.json": coco({}, size=(100, 200))}, r"another shape.*7.jpg \(200 × 100, not 100 × 200"),
        ({"a.json": coco({"bbox": [0.1, 0.1, 0.5, 0.5]})}, "seem to be fractions"),
        ({"a.json": coco({}, {"bbox": [1, 1, -5, 5]})}, "annotation 2: the box has a negative"),
        ({"a.json": coco({"bbox": [1, 1, float("nan"), 5]})}, "nan is no position"),
        ({"a.json": coco({"category_id": 9})}, "no category has the id 9"),
        ({"a.json": coco({"image_id": 9})}, "no image has the id 9"),
        ({"a.json": coco({"bbox": None})}, "no `bbox`"),
        ({"a.json": coco({"segmentation": {"size": [100, 200], "counts": [5]}})}, "don't add up"),
        ({"a.json": coco()}, "There are no boxes in a.json"),
        ({"a.json": coco({}) | {"categories": CATEGORIES[:1]}}, "no question yet"),
        ({"a.json": coco({}), "b.json": coco({})}, "7.jpg is listed in a.json and in b.json"),
        ({"a.json": '{"images": [{'}, "not valid JSON"),
        ({"a.csv": "image,x,y,w,h\n7.jpg,1,2,3,4"}, "doesn't say what the numbers.*box_format"),
        ({"a.csv": "image,x1,y1,x2,y2\n7.jpg,1,2,3,4\n8.jpg,1,2,3,4"}, "8.jpg.*skip_missing"),
        ({"a.csv": "image,colour\n7.jpg,red"}, "import folder"),
        ({"l/7.txt": "0 50 50 20 20"}, "7.txt, line 1: YOLO's positions go from 0 to 1"),
        ({"l/7.txt": "2 .5 .5 .2 .2", "l/classes.txt": "a\nb"}, "no class 2 among the 2"),
        ({"7.xml": "<annotation><object/></annotation>"}, "'bndbox/xmin' is missing"),
        ({"a.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
    ],
)
def test_a_file_that_cant_be_read_is_refused_with_the_cause(files, problem):
    with pytest.raises(DatasetFactoryError, match=problem):
        read(files)
