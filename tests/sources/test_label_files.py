"""What single label files mean, and which are refused."""

import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dataset_factory import DatasetFactoryError
from dataset_factory.sources.labels.inference import split_names
from dataset_factory.sources.vocabulary.reading import read_vocabulary
from support.label_files import table

CLEAN = """image,class,red wing,blue tail
a/1.png,grèbe,1,0
a/2.png,grèbe,0,
b/3.png,wren,1,1
"""
LONG = """image,class,attribute,value
a/1.png,grèbe,red wing,1
a/1.png,grèbe,blue tail,0
a/2.png,grèbe,red wing,0
b/3.png,wren,red wing,1
b/3.png,wren,blue tail,1
"""
RECORDS = [
    {"image": "a/1.png", "class": "grèbe", "attributes": {"red wing": True, "blue tail": False}},
    {"image": "a/2.png", "class": "grèbe", "red wing": 0, "blue tail": None},
    {"image": "b/3.png", "class": "wren", "attributes": ["red wing", "blue tail"]},
]
FRAME = pd.read_csv(io.StringIO(CLEAN))
ABSENT = {"unlisted": "absent"}
GRID = "adjectives: [red, blue]\nparts: [wing, tail]\n"


def with_column(name, *cells):
    lines = zip(CLEAN.splitlines(), [name, *cells], strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in lines)


@pytest.mark.parametrize(
    "labels",
    [
        CLEAN,
        LONG,
        LONG.replace("value", "Label"),
        LONG.replace("attribute", "label"),
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS, indent=2),
        *(FRAME.to_json(orient=orient) for orient in ("columns", "index", "split", "table")),
        json.dumps(FRAME.to_dict("list")),
        json.dumps({record["image"]: {**record, "image": None} for record in RECORDS}),
        LONG.replace("value\n", "value,x,y\n").replace("1\n", "1,NA,NA\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").encode("cp1252"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(";1", ";1,0"),
        "\ufeffMy image labels, 2026\r\n,,,\r\n" + CLEAN.replace("\n", "\r\n,,,\r\n"),
        CLEAN.upper().replace("GRÈBE", "grèbe").replace("WREN", "wren"),
        CLEAN.replace("è", "e\u0300", 1),
        CLEAN.replace(",1", ",Yes").replace(",0", ", FALSE"),
        CLEAN.replace("a/", "C:\\My photos\\a\\").replace("b/3.png", "003"),
        CLEAN.replace("image", "Bild").replace("0,\n", "0,-1\n"),
        CLEAN + CLEAN,
        "Example:,a/1.png\nProject,Birds,Year,Spring,By,Lab\n" + CLEAN,
        CLEAN.replace("a/1.png", "https://e.example/a/1.png?size=2").replace("b/3.png", "3.0"),
        CLEAN.replace(",1", ",1.000e+00"),
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
        with_column("id", 3, 1, 2).replace("image", "name"),
    ],
)
def test_files_as_people_save_them_read_alike(read, labels):
    given = read(labels)
    assert table(given) == {"red wing": "101", "blue tail": "0?1"}
    assert list(given.ids) == ["a/1.png", "a/2.png", "b/3.png"]
    assert list(given.classes) == ["grèbe", "grèbe", "wren"]


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (
            CLEAN.replace(",0", ",-1"),
            {"minus_one": "absent"},
            {"red wing": "101", "blue tail": "0?1"},
        ),
        ("image,a,b\n1,1,?\n2,,x\n3,unknown,NA\n4,,", ABSENT, {"a": "10??", "b": "?1??"}),
        (
            "2\nBald Young\n1.png  1 -1\n2.png -1  1\n3.png 1 1",
            {"minus_one": "absent"},
            {"bald": "101", "young": "011"},
        ),
        (
            'image,attribute\n1,"red wing, red tail"\n2,red tail',
            ABSENT,
            {"red wing": "10", "red tail": "11"},
        ),
        (
            "image,tags\n1,haze slash_burn\n2,haze\n3,\n4,none of these",
            ABSENT,
            {"haze": "11?0", "slash_burn": "10?0"},
        ),
        (
            "image,tags\n1,a b c\n2,a",
            {**ABSENT, "tag_separator": " "},
            {"a": "11", "b": "10", "c": "10"},
        ),
        ("image,tags,c\n1,a;b,1\n2,NA,1\n3,a;b?,1", ABSENT, {"a": "1?1", "b": "1??", "c": "111"}),
        ("image,findings\n1,a|b\n2,a", ABSENT, {"a": "11", "b": "10"}),
        ("image,tag 1,tag 2\n1,a,b\n2,b,", ABSENT, {"a": "10", "b": "11"}),
        ("image,tags\n1,[a-b; c]\n2,\"('c',)\"", ABSENT, {"a-b": "10", "c": "11"}),
        ("image,tags\n1,a-b c-d\n2,c-d", ABSENT, {"a-b": "10", "c-d": "11"}),
        ("image,labels\n1,\"{'a': True, 'b': 0}\"", {}, {"a": "1", "b": "0"}),
        (
            {"a.json": '{"1": ["a", "b"], "2": ["b", "c"]}'},
            ABSENT,
            {"a": "10", "b": "11", "c": "01"},
        ),
        (
            '{"id": 1, "labels": {"size": "big"}}\n{"id": 2, "labels": {"size": "small"}}',
            {},
            {"size::big": "10", "size::small": "01"},
        ),
        ("image,class,attribute\n1,wren,a\n2,owl,b", ABSENT, {"a": "10", "b": "01"}),
        ("image,label\n1,a\n1,b\n2,a", ABSENT, {"a": "11", "b": "10"}),
        ("image,tags\n1,\"['a b', 'c']\"\n2,['c']", ABSENT, {"a b": "10", "c": "11"}),
        ('{"file": "1", "positive": ["a"], "negative": ["b"]}', {}, {"a": "1", "b": "0"}),
        ("image,attribute,part\n1,red,wing\n2,red,tail", {}, {"red wing": "10", "red tail": "01"}),
        (
            "image,adjective,part\n1,red,wing\n2,red,tail",
            {"unlisted": "unknown"},
            {"red wing": "1?", "red tail": "?1"},
        ),
        (
            "image,sex,old\n1,M,1\n2,F,0\n3,m.,\n4,NA,1",
            {},
            {"sex::f": "010?", "sex::m": "101?", "old": "10?1"},
        ),
        ("image,legs\n1,0\n2,4", {"categorical": "legs"}, {"legs::0": "10", "legs::4": "01"}),
        (
            "image,attribute,value\n1,size,big\n2,size,small",
            {},
            {"size::big": "10", "size::small": "01"},
        ),
        (
            "image,picture,present,red disc\n1.png,1,1,0\n2.png,0,1,1",
            {},
            {"picture": "10", "present": "11", "red disc": "01"},
        ),
        ("image,красное\n1,1\n2,0".encode("cp1251"), {"encoding": "cp1251"}, {"красное": "10"}),
        ("image,a\n1,1\n9,0\n2,0", {"skip_missing": True}, {"a": "10"}),
        ("image,a\n1,1\n3,0", {"all_images": True}, {"a": "1?0?"}),
        ("id,name,a\n1,2,1\n2,1,0", {"image_column": "Name"}, {"a": "01"}),
        (
            {"a.csv": "image,a\n1,1\n2,", "b.csv": "image,b\n2,1\n3,1"},
            ABSENT,
            {"a": "1??", "b": "?11"},
        ),
        (
            {"a.csv": "image,size\n1,big\n2,small", "b.csv": "image,size\n3,big"},
            {},
            {"size::big": "101", "size::small": "010"},
        ),
    ],
)
def test_what_a_file_means(read, labels, options, expected):
    assert table(read(labels, **options)) == expected


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (CLEAN + "a/1.png,grèbe,0,0", "line 2 and .*line 5.*'red wing' is both present"),
        (CLEAN + "a/1.png,wren,1,0", "line 5: the class of this image disagrees with .*line 2"),
        (CLEAN + "b/1.png,wren,1,0", r"not in .*: b/1.png \(line 5\).*skip_missing"),
        (with_column("price", '"1,203.5"', '"1,207.5"', '"1,203.5"'), "may be an amount"),
        (with_column("weight", "about 12", 14, 15), "may be an amount"),
        (CLEAN.replace("wren,1", "wren,0.5"), "line 4: 'red wing' is '0.5'"),
        (CLEAN.replace("wren,1", "wren,yse"), "line 4: 'red wing' is 'yse'"),
        (CLEAN.replace("wren", "wren, winter"), "line 4: a cell has no column name"),
        (CLEAN.replace("wren", '"wren'), "quotes"),
        (CLEAN.replace("blue tail", "Red Wing"), "columns are repeated"),
        (CLEAN.replace("blue tail", "red_wing"), "both present and absent"),
        (CLEAN.replace(",0", ",-1"), "`minus_one="),
        (CLEAN.replace(",0", ","), "`unlisted="),
        (CLEAN.replace("grèbe", "поганка").encode("cp1251"), "`encoding="),
        (LONG.replace("value", "answer"), '`value_column="answer"`'),
        ("image,attribute,answer\n1,a,sim\n1,b,não", '`value_column="answer"`'),
        ("image,attribute,value\n1,a,sim\n1,b,não", "is 'sim'"),
        ("image,a,b\n1,✓,\n2,,✓", "'a' is '✓'"),
        ("image,red wing,red tail,blue wing\n1,sim,não,sim\n2,não,sim,não", "is 'sim'"),
        ("image,size\n1,big\n2,small\n1,small", "line 2 and .*line 4.*'size' needs exactly one"),
        ("image,tags\n1,black casual shoes\n2,red cap", "`tag_separator="),
        ("id,name,a\n1,2,1\n2,1,0", "`image_column="),
        ("image,a,b\nx/a/1.png,1,\ny/a/1.png,,0", "in different folders"),
        ("image,split,a\n1,0,1\n2,2,0", "line 2: '0' is no split"),
        ("image,set,a\n1,dev,1\n2,train,0\n3,test,0", "line 2: 'dev' is no split"),
        ("class,a\nwren,1\nowl,0", "per image, not per class"),
        ("1 0\n0 1", "no header"),
        ("", "no header"),
        ('{"image": "1", "a": 1, "A": 0}', "'a' is given twice"),
        ('{"image": "1", "labels": [0, 1, 1]}', "by name"),
        ('{"image": "1", "class": "a\\ud83d", "a": 0}', "half of a character"),
        ('{"image": "1", "tags": ["a\\ud83d"]}', "half of a character"),
        pytest.param('{"image": "1", "tags": ' + "[" * 100_000, "too deeply", id="deep"),
        pytest.param("image," + ",".join(map("a{}".format, range(40_000))), "limit", id="wide"),
        ('{"images": [], "annotations": []}', "COCO JSON.*import objects"),
        ('[{"object_name": "wing", "positive_attributes": []}]', "VAW"),
        ("filename,file_attributes\n1.png,{}", "VIA"),
        ({"a.mat": "x"}, "MATLAB"),
        ({"a.xml": "<annotation/>"}, "Pascal VOC"),
        ({"a.xlsx": "x"}, "can't be read as a workbook"),
    ],
)
def test_unclear_files_name_the_cause(read, labels, message):
    with pytest.raises(DatasetFactoryError, match=message):
        read(labels)


@pytest.mark.parametrize(
    "column",
    [
        ("notes", "blurred", "", "sharp"),
        ("width", 640, 480, 640),
        ("class_id", 0, 0, 1),
        ("taken", "2 Jan 2026", "3 Jan 2026", '"Jan 3, 2026"'),
        ("taken", "2026-01-02", "2026-01-03", ""),
        ("caption", '"a grebe on a lake, far"', '"two grebes, near"', '"a wren, far"'),
        ("path", "x/a/1.png", "x/a/2.png", "x/b/3.png"),
    ],
)
def test_a_column_that_is_not_used_is_named(read, caplog, column):
    given = read(with_column(*column))
    assert given.vocabulary.names == ("red wing", "blue tail")
    assert given.summary.files[0].unused_columns == (column[0],)
    assert repr(column[0]) in caplog.text


def test_categorical_columns_are_groups_and_are_never_crossed(read):
    given = read("image,size,shape,grains\n1,big,round,no\n2,small,small,TRUE\n3,big,round,Yes")
    assert given.vocabulary.one_of == (
        ("size::big", "size::small"),
        ("shape::round", "shape::small"),
    )
    assert list(table(given).values()) == ["101", "010", "101", "010", "011"]


@pytest.mark.parametrize(
    ("names", "added"),
    [
        (["red wing", "blue wing", "red tail", "flying"], ["blue tail"]),
        (
            ["light blue wing", "light blue tail", "red wing", "red leg"],
            ["light blue leg", "red tail"],
        ),
        (["red wing", "blue tail"], []),
        (["big_nose", "big_lips", "pointy_nose", "wavy_hair", "gray_hair", "heavy_makeup"], []),
    ],
)
def test_only_a_grid_is_completed(read, names, added):
    words = read(f"image,{','.join(names)}\n1{',0' * len(names)}").vocabulary
    assert words.names == (*names, *added)
    assert any(attribute.compound for attribute in words.attributes) == bool(added)


@pytest.mark.parametrize("name", ["red upper tail", "red_upper_tail", "upper_tail::red"])
def test_the_rule_for_names(name):
    assert [(a.adjective, a.part) for a in split_names([name])] == [("red", "upper tail")]


def test_a_vocabulary_file(read, write):
    text = "adjectives: [Red, blue, no]\nparts: wing, tail\nexclude: [no tail]\nattributes: [a b]"
    words = read(CLEAN.replace("red wing", "wing_red"), text).vocabulary
    assert words.names == ("red wing", "red tail", "blue wing", "blue tail", "no wing", "a b")
    assert not words.attributes[-1].compound
    (file,) = write("Adjective;Part\nlight blue;upper tail\n", "v.csv")
    assert read_vocabulary(file).adjectives == ("light blue",)


@pytest.mark.parametrize(
    ("one_of", "expected"),
    [
        ("all", "1000"),
        ("part", "1?0?"),
        ("[[red wing, Blue_Tail]]", "1??0"),
    ],
)
def test_a_positive_settles_its_group(read, one_of, expected):
    given = read("image,red wing\n1,1", f"{GRID}one_of: {one_of}")
    assert "".join(table(given).values()) == expected
    assert given.stated.tolist() == [[True, False, False, False]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("adjectives: [red, green]\nparts: [wing]", "'blue tail' is not in the vocabulary"),
        (GRID + "exclude: [red tail]\nexclude: [blue wing]", "'exclude' is given twice"),
        (GRID + "one_of: all", r"b/3.png.*line 4.*needs exactly one"),
        (GRID + "one_of: some", "`all`, `part`, or a list"),
        (GRID + "one_of: [[red wing]]", "two attributes or more"),
        (GRID + 'attributes: ["\\ud83d"]', "half of a character"),
        pytest.param("adjectives: " + "[" * 600, "too deeply", id="deep"),
    ],
)
def test_a_bad_vocabulary_is_named(read, text, message):
    with pytest.raises(DatasetFactoryError, match=message):
        read(CLEAN, text)


@pytest.mark.parametrize(
    ("points", "options"),
    [
        ("image;attribute;x;y\na/1.png;Red Wing;10,0;15", {}),
        ("image,attribute,x,y\n1,red wing,25,75", {"coordinates": "percent"}),
        ("image,part,x,y,visible\n1,left wing,.25,.75,1\n3,left wing,0,0,0", {}),
    ],
)
def test_locations_and_keypoints(read, points, options):
    given = read(CLEAN, locations=points, **options)
    at = given.locations
    assert (at.row.tolist(), at.attribute.tolist(), at.xy.tolist()) == ([0], [0], [[0.25, 0.75]])
    assert np.isnan(given.keypoints[1:]).all()


def test_one_fraction_above_1_does_not_make_pixels(read):
    points = "image,attribute,x,y\n1,red wing,0.5,0.5\n3,red wing,1.002,0.25"
    with pytest.raises(DatasetFactoryError, match=r"line 3.*`coordinates="):
        read(CLEAN, locations=points)
    xy = read(CLEAN, locations=points, coordinates="fractions").locations.xy
    assert xy.tolist() == [[0.5, 0.5], [1, 0.25]]


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ("image,attribute,x,y\n1,red wing,10,30", "line 2: .* outside the upright image"),
        ("image,attribute,x,y\n1,red wnig,10,10", "lacks: 'red wnig'"),
        ("image,attribute,x,y\n2,red wing,10,10", "both present and absent"),
        ("image,part,cx,cy\n1,wing,10,10", "`x`, `y`.*cx, cy"),
        ("image,part,x,y\n1,wing,10,10\n1,wing,20,10", "two points"),
        ("image,part,x,y\n1,wing,10,10\n3,wing,0,0", "line 3.*hidden"),
        ("image,part,x,y,occluded\n1,wing,10,10,1", "'occluded'"),
        ("image,part,x,y\n1,leg,10,10", "none of the parts"),
    ],
)
def test_unclear_points_name_the_cause(read, points, message):
    with pytest.raises(DatasetFactoryError, match=message):
        read(CLEAN, locations=points)


def test_a_file_of_suspects_names_only_its_cells(read):
    text = "id,split,attribute,given,suggested,probability,instead\n"
    text += "a/1.png,train,red wing,1,0,0.9,blue wing\na/2.png,train,red tail,0,,0.4,"
    given = read(text, GRID, new_dataset=False)
    assert np.argwhere(given.named).tolist() == [[0, 0]]
    assert (given.attributes[0, 0], given.expected[0, 0]) == (0, 1)


def test_all_unclear_columns_are_named_at_once_and_the_advice_works(read):
    text = """image,colour,shade,flaw,price,age,annotator,contact
        1,red,dark,,$5.99,0.0,jane,jane@corp.example
        2,blue,#VALUE!,ask Jane,$9.99,40.0,bob,bob@corp.example
        3,red/blue,light,,$5.99,35.0,jane,jane@corp.example
        4,red,dark,,$9.99,12.0,bob,bob@corp.example"""
    with pytest.raises(DatasetFactoryError) as refusal:
        read(text)
    for line, column in [(4, "colour"), (3, "shade"), (3, "flaw"), (2, "price"), (3, "age")]:
        assert f"line {line}: {column!r} is" in str(refusal.value)
    given = read(text, ignore=["shade", "flaw", "age"], keep="price", tag_separator="/", **ABSENT)
    assert table(given) == {"red": "1011", "blue": "0110"}
    assert given.summary.files[0].unused_columns == ("annotator", "contact")


@pytest.mark.parametrize("header", ["LabelName,Confidence", "ClassName,Score", "concept,holds"])
@pytest.mark.parametrize("second", ["2,cat,0", "1,dog,0"])
def test_a_row_per_label_under_other_headings_is_not_read_as_options(read, header, second):
    text, (names, values) = f"image,{header}\n1,cat,1\n{second}\n3,dog,1", header.split(",")
    with pytest.raises(DatasetFactoryError, match=f'"{names.lower()}.*"{values.lower()}"') as error:
        read(text)
    assert "ignore" not in str(error.value)
    given = read(text, attribute_column=names, value_column=values)
    assert given.vocabulary.names == ("cat", "dog")
    assert [(given.attributes == value).sum() for value in (1, 0)] == [2, 1]


def test_a_column_that_names_the_photos_is_pointed_out(read):
    text = "hash_id,a,url\n1,1,https://e.example/x.jpg\n2,0,\n3,1,https://e.example/y.jpg"
    with pytest.raises(DatasetFactoryError, match='image_column="hash_id"'):
        read(text, skip_missing=True)


@pytest.mark.parametrize(
    "files",
    [
        {"ann.csv": "image,tags\n1,cat\n2,dog", "bob.csv": "image,tags\n1,dog\n2,dog\n3,cat"},
        {"ann.csv": "image,cat,dog\n1,x,\n2,,x", "bob.csv": "image,cat,dog\n1,,x\n3,x,"},
        {"both.csv": "image,tags\n1,cat;fluffy\n1,dog\n2,dog"},
        {"both.csv": "image,annotator,attribute\n1,ann,cat\n1,bob,dog\n2,bob,dog"},
    ],
)
def test_two_complete_lists_for_one_photo_must_agree(read, files):
    with pytest.raises(DatasetFactoryError, match=r"For a/1.png .*another leaves it out"):
        read(files, **ABSENT)
    joined = table(read(files, unlisted="unknown"))
    assert (joined["cat"][0], joined["dog"][0]) == ("1", "1")


def test_lists_about_different_things_are_joined(read):
    files = {"a.csv": "image,tags\n1,cat\n2,dog", "b.csv": "image,tags\n1,big\n2,small"}
    assert table(read(files, **ABSENT)) == {"cat": "10", "dog": "01", "big": "10", "small": "01"}


@pytest.mark.parametrize(
    "labels",
    [
        "image,a,b,c\n1,x,x,x\n2,x,,",
        "image,tags\n1,a/b/c\n2,a",
        "image,findings\n1,a/b/c\n2,a",
        "image,label\n1,a/b/c\n2,a",
        "image,attribute\n1,a/b\n1,c\n2,a",
        "image,attribute,value\n1,a/b/c,1\n2,a,1",
        '{"id": 1, "labels": {"a": 1, "b": 1, "c": 1}}\n{"id": 2, "labels": {"a": 1}}',
    ],
)
def test_options_hold_in_every_layout(read, labels):
    options = {"tag_separator": "/", "encoding": "UTF-8-SIG", **ABSENT}
    assert table(read("\ufeff" + labels, ignore="C", **options)) == {"a": "11", "b": "10"}
    with pytest.raises(DatasetFactoryError, match="`ignore` names 'd', but no label file"):
        read(labels, ignore="d", **options)


def test_a_class_alone_is_the_question(read):
    given = read("image,label\n1,cat\n2,dog")
    assert (table(given), any(given.classes)) == ({"label::cat": "10", "label::dog": "01"}, False)


def workbook(*sheets):
    book = openpyxl.Workbook()
    for cells, state in sheets:
        sheet = book.create_sheet()
        sheet.sheet_state = state
        for place, value in {"A1": "image", "B1": "a", "A2": "1.png", **cells}.items():
            sheet[place] = value
    book.save(file := io.BytesIO())
    return {"labels.xlsx": file.getvalue()}


def repacked(files, old, new):
    before = zipfile.ZipFile(io.BytesIO(files["labels.xlsx"]))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as after:
        for name in before.namelist():
            after.writestr(name, re.sub(old, new, before.read(name)))
    return {"labels.xlsx": file.getvalue()}


def test_a_hidden_sheet_is_named_and_not_read(read, caplog):
    given = read(workbook(({"B2": 0}, "visible"), ({"A2": "2.png", "B2": 1}, "hidden")))
    assert table(given) == {"a": "0"} and "it is hidden" in caplog.text


def test_a_formula_counts_only_with_its_result(read):
    files = workbook(({"B2": "=1+0", "A3": "2.png", "B3": 0}, "visible"))
    for unsaved in (files, repacked(files, rb"<v ?/>|<v></v>", b"<v>0</v>")):
        with pytest.raises(DatasetFactoryError, match=r"row 2: 'a' .*formula without a result"):
            read(unsaved)
    assert table(read(repacked(files, rb"<v ?/>|<v></v>", b"<v>1</v>"))) == {"a": "10"}


def test_oversized_tables_are_refused_before_they_are_loaded(read, monkeypatch):
    with pytest.raises(DatasetFactoryError, match="row 1,048,576 and column Z"):
        read(workbook(({"B2": 0, "Z1048576": "x"}, "visible")))
    monkeypatch.setattr("dataset_factory.sources.labels.workbooks._MAX_UNPACKED", 1 << 20)
    with pytest.raises(DatasetFactoryError, match="unpacked, it passes the limit of 1 MB"):
        read(repacked(workbook(({"B2": 0}, "visible")), rb"1\.png", b"a" * (1 << 20)))
    pq.write_table(pa.table({"image": pa.nulls(10_000_001)}), file := io.BytesIO())
    with pytest.raises(DatasetFactoryError, match="10,000,001 rows"):
        read({"labels.parquet": file.getvalue()})
