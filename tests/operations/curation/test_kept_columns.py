"""A user's own columns stay with their photos in every config, export and edit."""

import json
from datetime import date, datetime

import pandas as pd
import pytest

import dataset_factory as df
from support.folders import rows, visible
from support.own_photos import write_csv, write_photos

NOISY = "walr-0.3-missing"


@pytest.fixture
def shop(tmp_path):
    lines = ([f"{n}.jpg", n % 2, f"00{n}", 10 + n, f"p{n}", "=1+1"] for n in range(8))
    labels = write_csv(
        tmp_path / "l.csv", ["image", "striped", "sku", "price", "id", "notes"], *lines
    )
    photos = write_photos(tmp_path / "photos", range(8))
    df.import_folder(photos, tmp_path / "d", labels=labels, keep=["sku", "price", "id"])
    df.noise(tmp_path / "d", 0.3, kind="missing")
    return tmp_path / "d"


def own(root, row, config="default"):
    found = rows(root, config)[row]
    return {name: found[name] for name in df.Folder.open(root).manifest.kept}


def test_every_config_and_export_has_them_and_no_others(shop, tmp_path, load):
    expected = {"sku": "003", "price": 13, "source_id": "p3"}
    assert own(shop, "3.jpg") == own(shop, "3.jpg", NOISY) == expected
    assert df.validate(shop).valid
    assert {*load(shop)["train"].column_names} & {*expected, "notes"} == {*expected}
    frames = [df.Folder.open(shop).to_pandas(NOISY)]
    for export, name in ((df.export_table, "t.csv"), (df.export_csv, "c.csv")):
        export(shop, tmp_path / name)
        frames.append(pd.read_csv(tmp_path / name, index_col=0, dtype={"sku": str}))
        assert df.relabel(shop, tmp_path / name).id is None
    assert all(dict(frame.loc["3.jpg", list(expected)]) == expected for frame in frames)
    df.export_label_studio(shop, tmp_path / "studio")
    tasks = json.loads((tmp_path / "studio" / "tasks.json").read_text())
    assert any(task["data"].items() >= {"id": "3.jpg", **expected}.items() for task in tasks)


def test_edits_carry_them_and_undo_restores_them(shop, tmp_path, capsys):
    files, more = visible(shop), write_photos(tmp_path / "more", [7, 20, 21])
    lines = ["image", "price", "striped"], ["7.jpg", 1, 1], ["20.jpg", "ask", 1]
    df.add(shop, more, labels=write_csv(tmp_path / "more.csv", *lines))
    assert [own(shop, f"{n}.jpg")["price"] for n in (7, 20, 21)] == ["17", "ask", None]
    lines = ["image", "sku", "shelf", "striped"], ["3.jpg", "3", "top", 0], ["4.jpg", "", "", ""]
    fix = write_csv(tmp_path / "fix.csv", *lines)
    df.relabel(shop, fix, keep=["shelf"])
    assert "has another 'sku' for 3.jpg" in capsys.readouterr().err
    assert own(shop, "3.jpg", NOISY).items() >= {"sku": "003", "shelf": "top"}.items()
    assert df.relabel(shop, fix, keep=["sku"]).rows == 1
    assert [own(shop, row)["sku"] for row in ("3.jpg", "4.jpg")] == ["3", "004"]
    df.remove(shop, "3.jpg")
    assert df.validate(shop).valid
    for _ in range(4):
        df.undo(shop)
    assert visible(shop) == files


def test_columns_from_python_keep_their_types(tmp_path, load):
    values = {"tags": ["a"], "day": date(2020, 1, 2), "at": datetime(2020, 1, 2, 3), "ok": True}
    values |= {"size": {"w": 0.5}, "number": 2**62 + 1}
    given = [
        {"id": n, "attributes": [1], "split": "train", **(values if n else {})} for n in (0, 1)
    ]
    folder = df.write_dataset(tmp_path / "d", given, vocabulary=["any"], keep=list(values))
    assert {name: load(folder.root)["train"][1][name] for name in values} == values
    assert int(folder.to_pandas()["number"].iloc[1]) == 2**62 + 1
    for name in ("t.xlsx", "t.csv", "t.parquet"):
        df.export_table(folder, tmp_path / name)
        assert df.relabel(folder, tmp_path / name).id is None
