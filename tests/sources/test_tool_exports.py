"""CVAT's and Label Studio's files, about photos of 40 × 20."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset_factory import DatasetFactoryError
from dataset_factory.sources.labels.cvat import _mask_centre
from support.label_files import answers, places, table

GRID = "adjectives: [red, blue]\nparts: [wing, tail]\n"
ABSENT = {"unlisted": "absent"}
FRAME = {"original_width": 40, "original_height": 20}


def cvat(*images, meta="", size='width="40" height="20"'):
    inner = (f'<image name="{n}.png" {size}>{xml}</image>' for n, xml in enumerate(images, 1))
    return {"annotations.xml": f"<annotations><meta>{meta}</meta>{''.join(inner)}</annotations>"}


def box(label, **fields):
    inner = "".join(f'<attribute name="{name}">{text}</attribute>' for name, text in fields.items())
    return f'<box label="{label}" xtl="0" ytl="0" xbr="20" ybr="10">{inner}</box>'


def task(image, *results, **annotation):
    """A result is (control, value) or, in a region, (control, value, id)."""
    results = [dict(zip(("from_name", "value", "id"), r, strict=False)) | FRAME for r in results]
    data = image if isinstance(image, dict) else {"image": image}
    return {"data": data, "annotations": [{"result": results, **annotation}]}


def test_names_that_a_file_gives_in_parts_are_not_split_again(read):
    given = read(cvat(box("street_lamp", is_lit="true"), box("street_lamp", is_lit="false")))
    assert table(given) == {"street_lamp": "11", "is_lit street_lamp": "10"}
    assert (0, "is_lit street_lamp", 0.25, 0.25) in places(given)
    assert [a.part for a in given.vocabulary.attributes] == [None, "street_lamp"]


@pytest.mark.parametrize(
    "shape",
    [
        '<mask label="pin" rle="0, 8" left="8" top="14" width="4" height="2"/>',
        '<ellipse label="pin" cx="10" cy="15" rx="3" ry="2" rotation="30"/>',
        '<polygon label="pin" points="8,14;12,14;10,17"/>',
        '<skeleton label="pin"><points label="a" points="8,15"/><points label="b" points="12,15"/>'
        '<points label="c" outside="1" points="0,0"/></skeleton>',
    ],
)
def test_each_cvat_shape_is_located_at_its_centre(read, shape):
    assert places(read(cvat(shape), **ABSENT)) == {(0, "pin", 0.25, 0.75)}


@given(runs=st.lists(st.integers(1, 9), min_size=2, max_size=8), width=st.integers(1, 7))
def test_the_centre_of_a_mask_is_that_of_its_pixels(runs, width):
    inside = np.flatnonzero(np.repeat(np.arange(len(runs)) % 2, runs))
    at = {"rle": ", ".join(map(str, runs)), "width": str(width), "left": "3", "top": "5"}
    expected = (inside % width).mean() + 3.5, (inside // width).mean() + 5.5
    np.testing.assert_allclose(_mask_centre(at), expected)


def test_a_stated_size_is_applied_or_refused(read):
    halved = read(cvat(box("pin"), size='width="80" height="40"'), **ABSENT)
    assert places(halved) == {(0, "pin", 0.125, 0.125)}
    turned = cvat(box("pin"), size='width="20" height="40"')
    with pytest.raises(DatasetFactoryError, match="labelled at 20 × 40, but is 40 × 20"):
        read(turned, **ABSENT)
    assert not places(read(turned, ignore="locations", **ABSENT))


def test_an_undefined_choice_is_not_absent(read):
    given = read(cvat(*(box("cup", colour=c) for c in ("red", "blue", "__undefined__"))), **ABSENT)
    assert table(given) == {"cup": "111", "cup colour::red": "10?", "cup colour::blue": "01?"}
    assert not given.named[2, 1:].any()


def test_fields_of_text_and_numbers_are_named_and_not_used(read):
    meta = "<attribute><name>plate</name><input_type>text</input_type></attribute>"
    cars = [box("car", plate=p, doors=d, mail="a@b.example") for p, d in [("ab", 2), ("cd", 4)]]
    given = read(cvat(*cars, meta=meta), **ABSENT)
    assert given.vocabulary.names == ("car",)
    assert given.summary.files[0].unused_columns == ("doors", "mail", "plate")
    given = read(cvat(*cars, meta=meta), categorical="doors", **ABSENT)
    assert table(given) == {"car": "11", "car doors::2": "10", "car doors::4": "01"}


def test_a_vocabulary_may_ask_about_a_shape_without_its_label(read):
    words = "questions:\n  colour: [red, blue]\n  worn:"
    given = read(cvat(box("top", colour="red", worn="false")), words)
    assert answers(given) == {"colour": ["red"], "worn": ["no"]}


def test_a_rotated_box_turns_in_pixels_about_its_corner(read):
    value = {"x": 50, "y": 10, "width": 20, "height": 40, "rotation": 90, "rectanglelabels": ["a"]}
    # From (20, 2), the half diagonal (4, 4) turns into (-4, 4).
    assert places(read(json.dumps([task("1.png", ("c", value))]))) == {(0, "a", 0.4, 0.3)}


def test_a_choice_belongs_to_the_region_with_its_id(read):
    def region(key, x, thing, colour):
        place = {"x": x, "y": 40, "width": 20, "height": 20}
        yield "thing", {**place, "rectanglelabels": [thing]}, key
        yield "colour", {**place, "choices": [colour]}, key

    one = task("1.png", *region("a", 10, "cup", "red"), *region("b", 60, "plate", "blue"))
    given = read(json.dumps([one, task("2.png", *region("a", 10, "cup", "blue"))]), **ABSENT)
    assert table(given)["cup colour::red"] == "10" and "plate colour::red" not in table(given)
    assert {(0, "cup colour::red", 0.2, 0.5), (0, "plate colour::blue", 0.7, 0.5)} < places(given)


@pytest.mark.parametrize(
    ("value", "located"),
    [
        (lambda name: {"points": [[10, 10], [40, 10], [25, 40]], "polygonlabels": [name]}, 2),
        (lambda name: {"x": 25, "y": 20, "radiusX": 5, "radiusY": 5, "ellipselabels": [name]}, 2),
        (lambda name: {"format": "rle", "rle": [0], "brushlabels": [name]}, 0),
        (lambda name: {"taxonomy": [["tableware", name]]}, 0),
    ],
)
def test_other_kinds_of_results(read, value, located):
    tasks = [task("1.png", ("c", value("cup"))), task("2.png", ("c", value("plate")))]
    assert table(read(json.dumps(tasks)))["cup"][0] == "1"
    given = read(json.dumps(tasks), **ABSENT)
    assert table(given) == {"cup": "10", "plate": "01"}
    assert [place[2:] for place in places(given)] == [(0.25, 0.2)] * located


def test_answers_to_our_own_label_studio_tasks(read):
    asked = {"q1": ["red wing", "blue wing"], "q2": ["red tail", "blue tail"]}
    one, two, three = (
        {"image": "?d=4.png", "id": i, "asked": asked} for i in ("a/1.png", "a/2.png", "b/3.png")
    )
    point = {"x": 25, "y": 50, "width": 1, "keypointlabels": ["red wing"]}
    tasks = [
        task(one, ("q1", {"choices": ["red wing"]}), ("locations", point)),
        task(two, ("q2", {"choices": ["none of these"]})),
        task(three, ("q1", {"choices": ["red wing"]}), was_cancelled=True),
    ]
    given = read(json.dumps(tasks), GRID, new_dataset=False)
    assert list(table(given).values()) == ["1?", "?0", "0?", "?0"]
    assert given.locations.xy.tolist() == [[0.25, 0.5]]


def test_each_control_of_another_project_is_a_question(read):
    def answered(image, size, shape):
        data = {"photo": f"/data/upload/1/0a1b2c3d-{image}", "sku": "007", "kind": shape}
        results = ("size", {"choices": [size]}), ("why", {"text": ["far"]})
        return task(data, *results, ("worn", {"choices": ["Yes"]}))

    tasks = json.dumps([answered("1.png", "Big", "cap"), answered("3.png", "small", "hat")])
    given = read(tasks, keep="sku", class_column="kind")
    assert answers(given) == {"size": ["big", "small"], "worn": ["yes", "yes"]}
    assert (given.kept["sku"].to_pylist(), list(given.classes)) == (["007"] * 2, ["cap", "hat"])
    assert given.summary.files[0].unused_columns == ("why",)
    assert "worn" not in answers(read(tasks, ignore="worn", **ABSENT))
    twice = [task("1.png", ("c", {"choices": [name]})) for name in ("red wing", "a b")]
    with pytest.raises(DatasetFactoryError, match="disagree"):
        read(json.dumps(twice), unlisted="unknown")


def test_the_flat_export_reads_alike_and_its_other_data_stays_out(read):
    point = json.dumps([{"x": 25, "y": 50, "keypointlabels": ["wing"], **FRAME}]).replace('"', '""')
    text = "annotation_id,lead_time,image,contact,choice,kp\n"
    text += f'1,2,1.png,a@b.example,red wing,"{point}"\n2,2,2.png,c@d.example,blue wing,'
    given = read(text, **ABSENT)
    assert table(given) == {"red wing": "10", "blue wing": "01"}
    assert places(given) == {(0, "red wing", 0.25, 0.5)}
