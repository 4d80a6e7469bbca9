"""After `purge`, no file in the folder holds a removed photo or an old name."""

import json
import shutil

import dataset_factory as df
from support.folders import answer, files_holding, rows
from support.own_photos import write_csv, write_photos


def traces_of(root, row):
    return row, rows(root)[row]["image"]["bytes"]


def test_reports_go_and_other_files_are_named(own):
    traces = traces_of(own, "13.jpg")
    df.report(own, with_images=True)
    df.report(own, own / "pages" / "old.html", with_images=True)
    (own / "mine.html").write_text("13.jpg")
    df.remove(own, "13.jpg")
    result = df.purge(own)
    assert files_holding(own, *traces) == ["mine.html"]
    assert "mine.html" in str(result)
    assert df.validate(own).valid


def test_a_slip_in_the_card_keeps_no_shard_and_no_name(own):
    traces, card = traces_of(own, "13.jpg"), own / "README.md"
    df.rename(own, "a", "Maria")
    card.write_text(card.read_text().replace("---\n", "---\nhomepage: Shoes: a dataset\n", 1))
    df.remove(own, "13.jpg")
    df.rename(own, "Maria", "a")
    df.purge(own)
    assert files_holding(own, *traces, "Maria") == []
    assert "homepage: Shoes: a dataset" in card.read_text()


def test_the_history_holds_no_old_name_and_diff_still_follows_it(own, tmp_path):
    df.rename(own, "shiny", "Maria")
    before = shutil.copytree(own, tmp_path / "before")
    assert "'Maria' to 'person 1'" in df.rename(own, "Maria", "person 1").summary
    assert "Maria" not in (own / "manifest.json").read_text() + (own / "README.md").read_text()
    df.purge(own)
    assert files_holding(own, "Maria") == []
    assert df.diff(before, own).renamed == {"Maria": "person 1"}


def test_names_that_an_earlier_release_wrote_are_erased(own):
    df.rename(own, "shiny", "glossy")
    manifest = json.loads((own / "manifest.json").read_text())
    renamed = {"kind": "attribute", "old": "Maria", "new": "glossy"}
    manifest["history"][0] |= {"summary": "Renamed 'Maria' to 'glossy'", "renamed": renamed}
    (own / "manifest.json").write_text(json.dumps(manifest))
    config = manifest["configs"]["default"] | {"seen_attributes": ["Maria"]}
    uploaded = {"version": 1, "configs": {"default": config}, "assets": {}, "card": None}
    (record := own / ".dataset-factory/published/0.json").parent.mkdir()
    record.write_text(json.dumps(uploaded))
    df.purge(own)
    assert files_holding(own, "Maria") == []
    assert list(json.loads(record.read_text())["configs"]) == ["default"]


def test_a_removed_photo_returns_only_on_request(own, tmp_path, capsys):
    df.remove(own, "13.jpg")
    df.purge(own)
    photos = write_photos(tmp_path / "photos", [12, 13, 30])
    shutil.copy(photos / "13.jpg", photos / "renamed.jpg")
    assert df.add(own, photos).rows == 1
    assert "had been removed: 13.jpg, renamed.jpg" in capsys.readouterr().err
    assert df.add(own, photos / "13.jpg", removed_too=True).rows == 1


def test_a_class_whose_add_was_undone_stays_in_no_shard(own, tmp_path):
    labels = write_csv(tmp_path / "l.csv", ["image", "class"], ["30.jpg", "Maria"])
    df.add(own, write_photos(tmp_path / "more", [30]), labels=labels)
    answer(own, ("1.jpg", "shiny", 1))
    df.undo(own)
    df.undo(own)
    df.purge(own)
    assert files_holding(own, "Maria") == []
