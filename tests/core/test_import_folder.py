import json
from itertools import count

import numpy as np
import pytest
from PIL import Image

import dataset_factory as df
from dataset_factory.sources.labels.names import split_names
from dataset_factory.sources.labels.vocabulary_file import read_vocabulary
from support import cli

CLEAN = """image,class,red wing,blue tail
a/1.png,finch,1,0
a/2.png,finch,0,
b/3.png,wren,1,1
"""
LONG = """image,class,attribute,value
a/1.png,finch,red wing,1
a/1.png,finch,blue tail,0
a/2.png,finch,red wing,0
b/3.png,wren,red wing,1
b/3.png,wren,blue tail,1
"""
RECORDS = [
    {"image": "a/1.png", "class": "finch", "attributes": {"red wing": True, "blue tail": False}},
    {"image": "a/2.png", "class": "finch", "red wing": 0, "blue tail": None},
    {"image": "b/3.png", "class": "wren", "attributes": ["red wing", "blue tail"]},
]


@pytest.fixture
def run(tmp_path):
    """Import three images with these labels and further files."""
    for number, name in enumerate(["a/1.png", "a/2.png", "b/3.png"]):
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 20), (number, 0, 0)).save(tmp_path / "photos" / name)
    outputs = (tmp_path / f"out-{n}" for n in count())

    def run(labels, files=(), **options):
        for key, text in {"labels": labels, **dict(files)}.items():
            options[key] = tmp_path / f"{key}.txt"
            options[key].write_bytes(text.encode())
        df.import_folder(tmp_path / "photos", out := next(outputs), **options)
        return df.Folder.open(out)

    return run


def test_a_clean_file(run, load):
    folder = run(CLEAN)
    assert folder.manifest.vocabulary.seen == ("red wing", "blue tail")
    assert folder.manifest.vocabulary.novel == ("red tail", "blue wing")
    rows = load(folder.root)["train"]
    assert list(rows["attributes"]) == [[1, 0, -1, -1], [0, -1, -1, -1], [1, 1, -1, -1]]
    assert list(rows["id"]) == ["a/1.png", "a/2.png", "b/3.png"]
    assert not folder.manifest.source.shareable_images
    assert df.validate(folder.root).valid


@pytest.mark.parametrize(
    "labels",
    [
        LONG,
        LONG.replace("value", "Label"),
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS, indent=2),
        LONG.replace("value\n", "value,x,y\n").replace("1\n", "1,NA,NA\n"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(";1", ";1,0"),
        "\ufeffMy image labels, 2026\r\n,,,\r\n" + CLEAN.replace("\n", "\r\n,,,\r\n"),
        CLEAN.upper().replace("FINCH", "finch").replace("WREN", "wren"),
        CLEAN.replace(",1", ",Yes").replace(",0", ", FALSE"),
        CLEAN.replace("a/", "C:\\My photos\\a\\").replace("b/3.png", "3"),
        CLEAN.replace("image", "File Name").replace("0,\n", "0,-1\n"),
        CLEAN + CLEAN,
        CLEAN.replace(",1", ",1.000e+00"),
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_files_as_people_save_them_import_alike(run, labels):
    assert run(labels).manifest == run(CLEAN).manifest


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (CLEAN + "1.PNG,finch,0,0", "line 5: 'red wing' disagrees with line 2"),
        (CLEAN + "a/1.png,wren,1,0", "line 5: the class disagrees with line 2"),
        (CLEAN + "b/1.png,wren,1,0", r"not in .*: b/1.png \(line 5\)"),
        (CLEAN.replace("wren,1", "wren,0.5"), "line 4: 'red wing' is '0.5'"),
        (CLEAN.replace("wren", "wren, winter"), "line 4: a cell has no column name"),
        (CLEAN.replace("wren", '"wren'), "quotes"),
        (CLEAN.replace("wren", ""), "but not b/3.png"),
        (CLEAN.replace("blue tail", "Red Wing"), "columns are repeated"),
        (CLEAN.replace("blue tail", "red_wing"), "the same attribute"),
        (CLEAN.replace(",0", ",-1"), "--minus-one"),
        (CLEAN.replace(",0", ","), "--unlisted"),
        (LONG.replace("value", "answer"), "no `value` column"),
        (CLEAN.replace("image", "bild"), "no header"),
        ("", "no header"),
    ],
)
def test_unclear_files_name_the_cause(run, tmp_path, labels, message):
    with pytest.raises(df.DatasetFactoryError, match=message):
        run(labels)
    assert not list(tmp_path.glob("out-*"))


def test_the_meaning_of_minus_one_and_of_gaps_can_be_given(run):
    clean = run(CLEAN).labels().attributes
    assert (run(CLEAN.replace(",0", ",-1"), minus_one="absent").labels().attributes == clean).all()
    filled = run(CLEAN.replace(",0", ","), unlisted="absent").labels().attributes
    assert filled.tolist() == [[1, 0, -1, -1], [0, 0, -1, -1], [1, 1, -1, -1]]


def test_splits_and_no_classes(run):
    labels = "image,class,split,red wing\na/1,x,Train,1\na/2,x,test,0\nb/3,y,test,1"
    assert list(run(labels).labels().split) == ["train", "test_seen", "test_unseen"]
    assert not run(labels, ignore=["class"]).manifest.source.classified


def test_locations_in_pixels_or_fractions_and_keypoints(run):
    pixels = run(CLEAN, {"locations": "image;attribute;x;y\na/1.png;Red Wing;10,0;15"}).labels()
    fractions = run(CLEAN, {"locations": "image,part,x,y\na/1.png,left wing,.25,.75"}).labels()
    for labels in (pixels, fractions):
        assert (labels.locations.attribute.tolist(), labels.locations.xy.tolist()) == (
            [0],
            [[0.25, 0.75]],
        )
    assert fractions.keypoints[0].tolist() == [[0.25, 0.75]]
    assert np.isnan(fractions.keypoints[1:]).all()
    with pytest.raises(df.DatasetFactoryError, match=r"line 2: .* outside the upright image"):
        run(CLEAN, {"locations": "image,attribute,x,y\na/1.png,red wing,10,30"})


def test_a_vocabulary_file(run, tmp_path):
    text = "adjectives: [Red, blue, no]\nparts: wing, tail\nexclude: [no tail]"
    vocabulary = run(
        CLEAN.replace("red wing", "wing_red"), {"vocabulary": text}
    ).manifest.vocabulary
    assert vocabulary.seen == ("red wing", "blue tail")
    assert vocabulary.novel == ("red tail", "blue wing", "no wing")
    (tmp_path / "v.csv").write_text("Adjective;Part\nlight blue;upper tail\n")
    assert read_vocabulary(tmp_path / "v.csv").adjectives == ("light blue",)
    with pytest.raises(df.DatasetFactoryError, match="lacks: 'blue tail'"):
        run(CLEAN, {"vocabulary": "adjectives: [red]\nparts: [wing]"})


@pytest.mark.parametrize("name", ["red upper tail", "red_upper_tail", "upper_tail::red"])
def test_the_rule_for_names(name):
    assert [(a.adjective, a.part) for a in split_names([name])] == [("red", "upper tail")]


def test_the_command(run, tmp_path):
    run(CLEAN)
    arguments = (tmp_path / "photos", tmp_path / "d", "--labels", tmp_path / "labels.txt")
    result = json.loads(cli("import", "folder", *arguments, "--json").stdout)
    assert result["configs"]["default"]["seen_attributes"] == ["red wing", "blue tail"]
    assert "holds a dataset already" in cli("import", "folder", *arguments, ok=False).stderr
