"""DataFrames and Datasets in place of label files."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features
from datasets import Image as ImageFeature
from PIL import Image

import dataset_factory as df
from dataset_factory.sources.labels.reading import read_answers
from dataset_factory.sources.labels.tables import read_table


def test_answers_need_no_photos():
    answers = pd.DataFrame(
        {"category": ["cap", None, "shoe"], "worn": pd.array([True, False, pd.NA])}, index=[7, 2, 5]
    )
    given = read_answers(answers)
    assert given.vocabulary.names == ("category::cap", "category::shoe", "worn")
    np.testing.assert_array_equal(given.attributes, [[1, 0, 1], [-1, -1, 0], [0, 1, -1]])
    again = read_answers(answers[::-1], given.vocabulary)
    np.testing.assert_array_equal(again.attributes, given.attributes[::-1])


def pictures(count):
    return [Image.new("RGB", (8, 6), (number, 9, 0)) for number in range(count)]


def written(folder):
    return folder.to_pandas().drop(columns=["split", "as_exported"], errors="ignore").sort_index()


@pytest.mark.parametrize("form", [Image.open, str, Path.read_bytes])
def test_a_frame_brings_its_photos_in_any_form(photos, tmp_path, form):
    frame = pd.DataFrame(
        {
            "photo": [form(file) for file in sorted(photos.rglob("*.png"))],
            "colour": pd.Categorical(["red", "blue", None, "red"]),
            "worn": [True, False, True, None],
            "price": [1.5, None, 3.0, 4.0],
        },
        index=pd.Index(["w", "x", "y", "z"], name="id"),
    )
    found = written(folder := df.write_dataset(tmp_path / "d", frame, keep=["price"]))
    assert list(found.index) == ["w", "x", "y", "z"]
    assert found[["colour", "worn"]].astype(object).fillna("").to_numpy().tolist() == [
        ["red", "yes"],
        ["blue", "no"],
        ["", "yes"],
        ["red", ""],
    ]
    kept = [row for _, t in folder.batches("default", ["id", "price"]) for row in t.to_pylist()]
    assert {row["id"]: row["price"] for row in kept} == {"w": 1.5, "x": None, "y": 3.0, "z": 4.0}
    assert {path.name for path in tmp_path.iterdir()} == {"photos", "d"}


def test_rows_with_one_path_are_one_photo_and_a_missing_one_is_named(photos, tmp_path):
    paths = [photos / name for name in ("a/1.png", "a/1.png", "b/3.png", "b/9.png")]
    frame = pd.DataFrame({"image": paths, "attribute": list("abaa"), "value": [1, 0, 0, 1]})
    with pytest.raises(df.DatasetFactoryError, match=r"9.png \(row 3\).*skip_missing"):
        df.write_dataset(tmp_path / "d", frame)
    labels = df.write_dataset(tmp_path / "d", frame, skip_missing=True).labels()
    assert labels.align(["a/1.png", "b/3.png"]).attributes.tolist() == [[1, 0], [0, -1]]


def test_a_dataset_and_its_parquet_files_give_the_same_folder(tmp_path):
    features = Features(image=ImageFeature(), label=ClassLabel(names=["cat", "dog"]))
    whole = Dataset.from_dict({"image": pictures(4), "label": [1, 0, -1, 1]}, features)
    parts = DatasetDict(train=whole.select([0, 1, 2]), test=whole.select([3]))
    for split, part in parts.items():
        part.to_parquet(tmp_path / "hub" / "data" / f"{split}-00000-of-00001.parquet")
    df.import_folder(tmp_path / "hub", tmp_path / "from-files")
    folder = df.write_dataset(tmp_path / "d", parts)
    assert written(folder)["label"].astype(object).fillna("").tolist() == ["dog", "cat", "", "dog"]
    assert list(folder.labels().split) == ["train"] * 3 + ["test_seen"]
    other = written(df.Folder.open(tmp_path / "from-files"))
    assert sorted(other["label"].dropna()) == ["cat", "dog", "dog"]


def test_our_own_rows_make_the_same_dataset_again(run, load, tmp_path):
    words = """questions:
      kind: [shirt, jeans, hat]
      long: {only_for: {kind: [shirt]}}
      pattern: {options: [striped, dotted], multiple: true}"""
    text = (
        "image,kind,long,pattern,split\n1,shirt,yes,striped;dotted,train\n2,jeans,,striped?,train"
    )
    files = {"vocabulary": words, "locations": "image,attribute,x,y\n1,long,.5,.25"}
    first = run(f"{text}\n3,shirt,no,none of these,test", files)
    data = load(first.root)
    again = df.write_dataset(tmp_path / "again", data, vocabulary=first)
    df.import_folder(first.root / "data" / "default", tmp_path / "files")
    for manifest in (again.manifest, df.Folder.open(tmp_path / "files").manifest):
        assert (manifest.files, manifest.vocabulary) == (
            first.manifest.files,
            first.manifest.vocabulary,
        )
    unaided = written(df.write_dataset(tmp_path / "unaided", data))
    assert unaided.to_csv() == written(first).to_csv()
    stale = data["train"].map(lambda row: {"answers": row["answers"] | {"kind": "hat"}})
    with pytest.raises(df.DatasetFactoryError, match="`answers` and `attributes` disagree"):
        df.write_dataset(tmp_path / "stale", stale, vocabulary=first)


def test_every_command_takes_a_frame_for_a_label_file(photos, tmp_path):
    def frame(*colours):
        return pd.DataFrame({"image": ["1.png", "2.png"], "colour": colours})

    df.import_folder(photos / "a", root := tmp_path / "d", labels=frame("red", "blue"))
    df.relabel(root, frame("blue", None))
    df.add(root, photos / "b", labels=pd.DataFrame({"colour": ["red"]}, index=["3.png"]))
    assert written(df.Folder.open(root))["colour"].tolist()[:3] == ["blue", "blue", "red"]
    df.import_labels(root, frame("red", "red"), "crowd")
    assert df.Folder.open(root).to_pandas("crowd")["colour"].dropna().tolist() == ["red", "red"]


def test_a_column_whose_type_lists_its_options_is_a_question_with_all_of_them():
    names = ["bean rust", "leaf_spot", "red/blue"]
    typed = Dataset.from_dict({"labels": [0, 0]}, Features(labels=ClassLabel(names=names)))
    for table in (typed, pd.DataFrame({"labels": pd.Categorical(names[:1] * 2, names)})):
        (question,) = read_answers(table).vocabulary.questions
        assert (question.kind, list(question.options)) == ("one", names)


def test_a_long_text_that_parquet_repeats_is_held_once(write):
    table = pa.table({"image": ["1", "2"], "a": [1, 0], "notes": ["word " * 100] * 2})
    pq.write_table(table, file := io.BytesIO())
    (path,) = write({"labels.parquet": file.getvalue()})
    first, second = read_table(path).typed["notes"]
    assert first is second
