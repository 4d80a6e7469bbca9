"""The tutorials on questions and on notebooks, with a small backbone."""

from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import openpyxl
import pytest

import dataset_factory as api
from support.annotating import BACKBONE, tiny_text_model
from support.docs import blocks, commands, run, run_python
from support.own_photos import photo


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")


def correct_the_workbook():
    """Give the first photo another colour. Returns its id and that colour."""
    book = openpyxl.load_workbook("answers.xlsx")
    name, colour = book.worksheets[0][2][:2]
    colour.value = "red" if colour.value != "red" else "blue"
    book.save("answers.xlsx")
    return name.value, colour.value


def test_from_a_bare_folder_to_a_corrected_workbook(tmp_path):
    page, questions = "docs/tutorials/own-photos.md", Path("questions.yaml")
    Path("photos").mkdir()
    for number in range(12):
        photo(number).save(f"photos/{number}.jpg")
    first, added = blocks(page, "yaml")
    questions.write_text(first)
    small = ["--backbone", BACKBONE, "--text-model", str(tiny_text_model(tmp_path / "siglip"))]
    for words in commands(page):
        if words == ["vocabulary", "shop"]:
            with questions.open("w") as file, redirect_stdout(file):
                run(words)
            questions.write_text(f"{questions.read_text().replace(', silver', '')}  {added}")
            continue
        if words[0] == "relabel":
            name, colour = correct_the_workbook()
        run(words + small * (words[0] == "annotate"))
    shop = api.Folder.open("shop")
    options = api.info(shop).questions
    assert list(options) == ["colour", "kind", "heel", "worn", "pattern"]
    assert options["colour"] == ("black", "blue", "brown", "grey", "red", "white")
    assert shop.to_pandas()[list(options)].stack().dropna().to_dict() == {(name, "colour"): colour}
    filled = shop.to_pandas("filled")
    assert ((filled["kind"] != "shoe") == (filled["heel"] == "not applicable")).all()


def test_from_a_dataset_in_memory_to_a_saved_labeller(monkeypatch):
    for name in ("annotate", "audit"):
        small = partial(getattr(api, name), backbone=BACKBONE, text_model="none")
        monkeypatch.setitem(vars(api), name, small)
    found = run_python("docs/tutorials/notebook.md")
    assert found["suspects"]["id"][0] == "007"
    assert found["signs"].to_pandas().loc["007", ["colour", "shelf"]].tolist() == ["red", "A7"]
    assert len(found["counts"]) == 3 and found["counts"].min() == found["counts"].max() > 10
    assert {"image", "answers", "shelf"} <= found["even"]["train"][0].keys()
    assert found["new"].to_numpy().tolist() == [["green", "triangle"], ["blue", "square"]]
