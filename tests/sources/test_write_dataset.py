import pytest
from PIL import Image

import dataset_factory as df
from support import docs

OPTIONS = {
    "vocabulary": ["red wing", "blue wing"],
    "classes": ["wren", "owl"],
    "unseen_classes": ["owl"],
}
ROW = {"id": 1, "class": "wren", "attributes": [1, 0]}


def test_rows_of_any_origin_make_a_dataset(photos, tmp_path, load):
    place = {"attribute": "blue wing", "x": 0.5, "y": 0.25}
    rows = [
        {**ROW, "image": photos / "a/1.png", "split": "train"},
        {
            "id": 2,
            "image": Image.new("L", (5, 3), 7),
            "split": "train",
            "attributes": {"blue wing": True},
            "locations": [place],
        },
        {**ROW, "id": 3, "image": (photos / "b/3.png").read_bytes(), "class": "owl"},
    ]
    df.write_dataset(tmp_path / "d", iter(rows), **OPTIONS)
    data = load(tmp_path / "d")
    assert list(data["test_unseen"]["id"]) == ["3"]
    row = data["train"][1]
    assert (row["label"], row["attributes"], row["image"].getpixel((0, 0))) == (
        -1,
        [-1, 1],
        (7, 7, 7),
    )
    assert row["locations"] == [{**place, "attribute": 1}]
    assert df.validate(tmp_path / "d").valid


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": 1}, "id of its own"),
        ({"attributes": [0.5, 1]}, "2 labels of 1, 0 or -1"),
        ({"attributes": {"red wnig": 1}}, "red wnig"),
        ({"class": "dodo"}, "dodo"),
        ({"class": "owl", "split": "train"}, "`unseen_classes`"),
        ({"colour": "red"}, "A row has .*colour"),
        ({"features": [1.0]}, "differs from the first in features"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_left(tmp_path, change, message):
    with pytest.raises(df.DatasetFactoryError, match=message):
        df.write_dataset(tmp_path / "d", [ROW, {**ROW, "id": 2, **change}], **OPTIONS)
    assert not (tmp_path / "d").exists()


def test_the_examples_of_the_docs(photos, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(docs.run_python("docs/own-images.md")["folder"].labels()) == 20
    write("image,red wing\n1,1\n2,0")
    for words in docs.commands("docs/own-images.md"):
        if "cub" not in words:
            docs.run(words)
    assert df.diff("mine", "copy").changed == 0
