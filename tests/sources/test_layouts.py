"""Random labels, written in every layout and container, read as the same labels."""

import csv
import io
import json
from xml.sax.saxutils import quoteattr

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import dataset_factory as df

IDS = ["a/1.png", "a/2.png", "b/3.png", "b/4.png"]
ADJECTIVES, PARTS = ["red", "light blue", "doré"], ["wing", "upper tail"]
VOCABULARY = f"adjectives: {ADJECTIVES}\nparts: {PARTS}"
NAMES = [f"{adjective} {part}" for adjective in ADJECTIVES for part in PARTS]
#: For each image, the adjective of each part: labels that every layout can hold.
images = st.lists(st.tuples(*[st.sampled_from(ADJECTIVES)] * 2), min_size=4, max_size=4)
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def pairs(image):
    return list(zip(image, PARTS, strict=True))


def tags(image):
    return [" ".join(pair) for pair in pairs(image)]


def flags(image):
    return [int(name in tags(image)) for name in NAMES]


#: Each layout's header, and its rows for one image.
LAYOUTS = {
    "wide": (NAMES, lambda image: [flags(image)]),
    "ticks": (NAMES, lambda image: [["x" * flag for flag in flags(image)]]),
    "long": (["attribute", "value"], lambda image: zip(NAMES, flags(image), strict=True)),
    "positives": (["attribute"], lambda image: [[tag] for tag in tags(image)]),
    "tags": (["tags"], lambda image: [["; ".join(tags(image))]]),
    "spaced": (["tags"], lambda image: [[" ".join(t.replace(" ", "_") for t in tags(image))]]),
    "list": (["labels"], lambda image: [[json.dumps(tags(image))]]),
    "pairs": (["adjective", "part"], pairs),
    "categorical": (PARTS, lambda image: [image]),
}


def rows_of(layout, labels):
    header, rows = LAYOUTS[layout]
    body = [[name, *row] for name, image in zip(IDS, labels, strict=True) for row in rows(image)]
    return [["image", *header], *body]


def as_csv(rows, separator=",", encoding="utf-8"):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def as_xlsx(rows):
    book = openpyxl.Workbook()
    book.active.append(["See the next sheet"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def as_parquet(rows):
    pq.write_table(pa.Table.from_pylist(records(rows)), file := io.BytesIO())
    return file.getvalue()


@st.composite
def saved(draw, rows):
    """The rows as files, saved in one of the ways that people save them."""
    case = draw(st.sampled_from([str, str.upper, str.title]))
    rows = [[case(c) if isinstance(c, str) and c[:1] != "[" else c for c in row] for row in rows]
    kind = draw(st.sampled_from(["csv", "csv", "xlsx", "parquet", "json", "jsonl"]))
    if kind == "parquet":
        return {"labels.parquet": as_parquet(rows)}
    if kind == "json":
        return {"labels.json": json.dumps(records(rows), indent=1)}
    if kind == "jsonl":
        return {"labels.jsonl": "\n".join(map(json.dumps, records(rows)))}
    title = draw(st.sampled_from([[], [["Bird labels, 2026"], []], [["Made by", "Lab 3"]]]))
    rows.insert(draw(st.integers(1, len(rows))), [""] * draw(st.integers(0, len(rows[0]))))
    if kind == "xlsx":
        return {"labels.xlsx": as_xlsx(title + rows)}
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return {"labels.csv": as_csv(title + rows, draw(st.sampled_from(",;\t|")), encoding)}


@pytest.mark.parametrize("layout", LAYOUTS)
@reusing_files
@given(labels=images, data=st.data())
def test_every_layout_gives_the_same_labels(read, layout, labels, data):
    expected = np.array([flags(image) for image in labels])
    files = data.draw(saved(rows_of(layout, labels)))
    found = read(files, f"{VOCABULARY}\nseen: {NAMES}\none_of: part", unlisted="absent")
    assert (list(found.ids), found.attributes.tolist()) == (IDS, expected.tolist())
    if layout == "categorical" and min(len(set(side)) for side in zip(*labels, strict=True)) < 2:
        return  # without a vocabulary, a column with one value says nothing
    found = read(files, unlisted="absent")
    for row, image in zip(found.attributes, labels, strict=True):
        present = np.array(found.vocabulary.names)[row == 1]
        words = [sorted(name.replace("::", " ").replace("_", " ").split()) for name in present]
        assert sorted(words) == sorted(sorted(tag.split()) for tag in tags(image))


@settings(reusing_files, max_examples=2, phases=[Phase.generate])
@given(labels=images)
def test_every_layout_imports_as_the_same_dataset(run, labels):
    named = list(zip(IDS, map(tags, labels), strict=True))
    shapes = ((name, "".join(f"<tag label={quoteattr(t)}/>" for t in some)) for name, some in named)
    xml = "".join(f'<image name="{name}">{inner}</image>' for name, inner in shapes)
    tasks = [
        {"data": {"image": n}, "annotations": [{"result": [{"value": {"choices": some}}]}]}
        for n, some in named
    ]
    files = [as_csv(rows_of(layout, labels)) for layout in LAYOUTS]
    files += [{"a.xml": f"<annotations>{xml}</annotations>"}, json.dumps(tasks)]
    vocabulary = {"vocabulary": f"{VOCABULARY}\nseen: {NAMES}\none_of: part"}
    first, *others = (run(file, vocabulary, unlisted="absent").manifest for file in files)
    for other in others:
        assert (other.files, other.vocabulary) == (first.files, first.vocabulary)


names = st.text("ab É,;'\"=-+_:[", min_size=1, max_size=6).map(lambda text: f"{text}z")


@settings(reusing_files, max_examples=12, phases=[Phase.generate])
@given(
    data=st.data(),
    names=st.lists(names, min_size=2, max_size=4, unique_by=lambda n: tuple(n.lower().split())),
)
def test_an_export_imports_again_unchanged(photos, tmp_path_factory, data, names):
    def row(name, split):
        labels = data.draw(
            st.lists(st.sampled_from([1, 0, -1]), min_size=len(names), max_size=len(names))
        )
        place = {axis: data.draw(st.floats(0, 1, width=32)) for axis in "xy"}
        return {
            "id": name,
            "image": photos / name,
            "file_name": name,
            "class": data.draw(st.sampled_from(["=wren", None])) if name != IDS[0] else "=wren",
            "split": split,
            "attributes": labels,
            "locations": [
                {"attribute": n, **place} for n, v in zip(names, labels, strict=True) if v == 1
            ],
        }

    work = tmp_path_factory.mktemp("export")
    rows = map(row, IDS, ["train", "train", "train", "test_seen"])
    before = df.write_dataset(work / "before", list(rows), vocabulary=names, classes=["=wren"])
    df.export_csv(before.root, work / "labels.csv")
    df.import_folder(photos, work / "after", labels=work / "labels.csv")
    after = df.Folder.open(work / "after").manifest
    assert (after.files, after.vocabulary) == (before.manifest.files, before.manifest.vocabulary)
