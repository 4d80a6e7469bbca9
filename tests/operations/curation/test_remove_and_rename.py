import zipfile

import pyarrow.parquet as pq
import pytest

import dataset_factory as df
from dataset_factory.editing import edit
from support.folders import rows, visible
from support.own_photos import write_photos


def test_removed_rows_leave_every_config_and_come_back_in_place(toy):
    files, before = visible(toy), rows(toy)
    gone = [
        row for n, row in enumerate(before) if n % 7 == 0 or before[row]["split"] == "test_seen"
    ]
    assert df.remove(toy, gone).rows == len(gone)
    for config in ("default", "walr-0.3"):
        assert list(rows(toy, config)) == [row for row in before if row not in gone]
    configs = df.Folder.open(toy).manifest.configs
    assert configs["default"].splits["test_unseen"] == configs["walr-0.3"].splits["test_unseen"]
    assert df.validate(toy).valid
    df.undo(toy)
    assert visible(toy) == files


def test_a_removed_row_is_in_no_file_and_no_picture(released):
    files, before = visible(released), rows(released, "factored")
    row = next(iter(before))
    df.remove(released, row)
    after = visible(released)
    assert not [name for name, content in after.items() if before[row]["image"]["bytes"] in content]
    assert [name for name, content in files.items() if f'"{row}\\"'.encode() in content]
    assert not [name for name, content in after.items() if f'"{row}\\"'.encode() in content]
    assert not [name for name in after.keys() & files if "contact-sheet" in name]
    assert df.validate(released).rows == 63
    df.undo(released)
    assert rows(released, "factored") == before
    assert df.validate(released).notes == ()


def test_a_config_goes_only_with_those_that_came_from_it(released):
    before = rows(released, "factored")
    with pytest.raises(df.DatasetFactoryError, match="factored came from walr"):
        df.remove(released, config="walr-0.3")
    with pytest.raises(df.DatasetFactoryError, match="must stay"):
        df.remove(released, config="default")
    df.remove(released, config=["walr-0.3", "factored"])
    assert [path.name for path in sorted(released.glob("data/*"))] == ["assets", "default"]
    df.undo(released)
    assert rows(released, "factored") == before
    assert df.validate(released).configs == 3


def test_the_last_row_stays(toy):
    with pytest.raises(df.DatasetFactoryError, match="every row"):
        df.remove(toy, rows(toy))


def test_an_attribute_is_renamed_everywhere_and_nothing_goes_stale(released):
    df.evaluate_attributes(released, "factored")
    files = visible(released)
    assert df.rename(released, "red cube", "crimson block").stale_results == ()
    assert not df.Folder.open(released).manifest.stale_configs
    after = visible(released)
    telling = {name for name, content in after.items() if b"red cube" in content}
    assert telling <= {"README.md", "manifest.json"}
    assert "red cube" not in df.Folder.open(released).manifest.replace(history=()).to_json()
    assert {n for n in files if n.endswith(".parquet")} <= after.keys()
    assert df.validate(released).valid
    df.undo(released)
    assert visible(released) == files


def test_a_rename_changes_only_the_fields_of_a_result_that_hold_attributes(toy):
    df.rename(toy, "red square", "train")
    suspect = {"id": "3-3", "split": "train", "attribute": "train", "instead": "train"}
    suspect |= {"given": 1, "suggested": 0, "probability": 0.9}
    audit = {"splits": {"train": {"rate": 0.1}}, "suspects": [suspect]}
    group = {"name": "train, …", "attributes": ["train", "bus"], "rows": 9, "accuracy": 1}
    scores = {"splits": ["train"], "per_attribute": [{"name": "train"}], "groups": [group]}
    with edit(toy) as editor:
        editor.put_result("default", "audit", audit)
        editor.put_result("default", "attributes", scores)
    df.rename(toy, "train", "tram")
    assert df.Folder.open(toy).manifest.config("default").results == {
        "audit": audit | {"suspects": [suspect | {"attribute": "tram", "instead": "tram"}]},
        "attributes": {
            "splits": ["train"],
            "per_attribute": [{"name": "tram"}],
            "groups": [
                {"name": "tram, …", "attributes": ["tram", "bus"], "rows": 9, "accuracy": 1}
            ],
        },
    }


def test_a_renamed_class_loads_under_its_new_name(toy, load):
    df.rename(toy, "class-3", "=three")
    assert load(toy, "walr-0.3")["train"].features["label"].names[3] == "=three"
    for shard in toy.glob("data/*/*.parquet"):
        assert b"=three" in pq.read_schema(shard).metadata[b"huggingface"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("red sqare", "x", "Some names: 'red square'"),
        ("red square", "Red Disc", "exists already"),
        ("red square", "a\nb", "can't be a name"),
        ("red square", "", "can't be a name"),
    ],
)
def test_a_bad_name_is_refused(toy, old, new, message):
    with pytest.raises(df.DatasetFactoryError, match=message):
        df.rename(toy, old, new)


def test_a_name_of_both_kinds_needs_its_kind(toy):
    df.rename(toy, "class-3", "red square")
    with pytest.raises(df.DatasetFactoryError, match="both"):
        df.rename(toy, "red square", "x")
    df.rename(toy, "red square", "x", kind="class")
    assert df.info(toy).classes[3] == "x"


def test_the_name_of_a_row_that_is_gone_means_no_other(own, tmp_path):
    df.add(own, write_photos(tmp_path / "more", [1, 2]), prefix="again/")
    (listed := tmp_path / "list.txt").write_text("1.JPG\r\n\r\nagain/2\r\n")
    assert df.remove(own, list_file=listed).rows == 2
    for name in ("1.jpg", "again/2.jpg"):
        with pytest.raises(df.DatasetFactoryError, match="was taken out"):
            df.remove(own, name)
    assert {"again/1.jpg", "2.jpg"} <= rows(own).keys()


def test_removing_a_config_saves_no_shard_that_stays(own):
    files, default = visible(own), df.Folder.open(own).manifest.config("default")
    df.remove(own, config="walr-0.3")
    (record,) = own.glob(".dataset-factory/undo/*")
    assert {file.sha256 for file in default.shards}.isdisjoint(zipfile.ZipFile(record).namelist())
    df.remove(own, "20.jpg")
    df.undo(own)
    df.undo(own)
    assert visible(own) == files
