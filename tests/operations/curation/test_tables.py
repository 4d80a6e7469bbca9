"""Exports, and what `relabel` takes from them."""

import csv
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest

import dataset_factory as df
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.editing import edit
from dataset_factory.folder.edits.cells import Cell, set_cells
from support.clothes import NA, answers_of, make_clothes, with_model

FORMATS = ["csv", "xlsx", "parquet"]


def set_cell(file, row, column, text):
    """Change one cell, as a program for that format would."""
    if file.suffix == ".xlsx":
        book = openpyxl.load_workbook(file)
        header, *rows = book.active.rows
        (cells,) = (cells for cells in rows if cells[0].value == row)
        cell = cells[[cell.value for cell in header].index(column)]
        cell.value, cell.data_type = text, "s" if text else "n"
        book.save(file)
    elif file.suffix == ".parquet":
        frame = pd.read_parquet(file)
        frame.loc[frame["id"] == row, column] = text
        frame.to_parquet(file)
    else:
        header, *rows = csv.reader(file.read_text("utf-8").splitlines())
        next(cells for cells in rows if cells[0] == row)[header.index(column)] = text or ""
        with file.open("w", newline="", encoding="utf-8") as out:
            csv.writer(out).writerows([header, *rows])


def answer(root, row, attribute):
    with edit(root) as editor:
        set_cells(editor, [Cell(row, attribute, 1)])


def test_a_frame_has_a_column_for_each_question(original_clothes):
    frame = Folder.open(original_clothes).to_pandas()
    assert list(frame) == ["garment", "sleeves", "cuffs", "pattern", "size", "split", "as_exported"]
    assert frame.loc["1", "garment":"size"].tolist() == ["jeans", NA, NA, "none of these", "null"]
    assert frame.loc["4", "garment":"size"].isna().all()
    filled = Folder.open(original_clothes).to_pandas("filled")
    assert filled.loc[["0", "4"], "garment_origin"].tolist() == ["given", "model"]
    assert filled.loc[["0", "4"], "garment_confidence"].fillna(0).tolist() == [0, 0.6]
    assert Folder.open(original_clothes).to_pandas("model").loc["4", "sleeves_confidence"] == 0.56


@pytest.mark.parametrize(("seed", "config"), [(0, "default"), (1, "model"), (2, "filled")])
@pytest.mark.parametrize("suffix", FORMATS)
def test_relabel_takes_just_the_changed_cell_of_any_table(suffix, seed, config, tmp_path):
    rng, work = np.random.default_rng([seed, len(suffix)]), tmp_path
    root, file = with_model(make_clothes(work / "d", rng)), work / f"t.{suffix}"
    df.export_table(root, file, config=config)
    expected = answers_of(root)
    assert df.relabel(root, file).id is None
    row = str(rng.integers(6))
    shown = (pd.read_parquet if suffix == "parquet" else read_text)(file).set_index("id").loc[row]
    free = {"size": ["010", "null", "=1+1", "Ä, b"], "pattern": ["striped", "striped; printed"]}
    if expected[row]["sleeves"] == "long":
        free["cuffs"] = ["yes", "no"]
    question = rng.choice(list(free))
    new = str(rng.choice([text for text in free[question] if text != shown[question]]))
    set_cell(file, row, question, new)
    df.relabel(root, file)
    expected[row][question] = new
    assert answers_of(root) == expected


def read_text(file):
    read = pd.read_excel if file.suffix == ".xlsx" else pd.read_csv
    return read(file, dtype=str, keep_default_na=False).replace("'=1+1", "=1+1")


def test_a_workbook_has_drop_downs_and_no_formula(clothes, tmp_path):
    df.export_table(clothes, tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    choices = {}
    for rule in book.active.data_validations.dataValidation:
        sheet, cells = rule.formula1.split("!")
        heading = book.active.cell(1, next(iter(rule.sqref)).min_col).value
        choices[heading] = [cell.value for (cell,) in book[sheet.strip("'")][cells]]
    assert choices["sleeves"] == ["short", "long", NA]
    assert choices["size"] == ["010", "null", "=1+1", "Ä, b"]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    assert book.active["B1"].comment.text == "shirt: a top with buttons"


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_workbook_that_libreoffice_saved_reads_the_same(clothes, tmp_path):
    df.export_table(clothes, file := tmp_path / "t.xlsx", config="filled")
    set_cell(file, "4", "size", "010")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "again", file]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    expected = answers_of(clothes)
    expected["4"]["size"] = "010"
    df.relabel(clothes, tmp_path / "again/t.xlsx")
    assert answers_of(clothes) == expected


def test_a_model_s_answer_becomes_given_only_if_someone_confirms_it(clothes, tmp_path):
    frame, expected = Folder.open(clothes).to_pandas("filled"), answers_of(clothes)
    assert df.relabel(clothes, frame.drop(columns="as_exported")).id is None
    frame.to_csv(tmp_path / "t.csv")
    pd.read_csv(tmp_path / "t.csv").to_csv(tmp_path / "t.csv", index=False)  # loses "null"
    assert df.relabel(clothes, tmp_path / "t.csv").id is None
    frame.loc["4", "garment_origin"] = "given"
    frame.loc["0", "size"] = None
    df.relabel(clothes, frame.sort_values("garment"))
    expected["4"]["garment"], expected["0"]["size"] = "shirt", None
    assert answers_of(clothes) == expected


def test_only_for_holds_when_a_table_is_corrected(clothes):
    for question, text in (("sleeves", "short"), ("cuffs", "yes")):
        frame = Folder.open(clothes).to_pandas()
        frame.loc["1", question] = text
        with pytest.raises(DatasetFactoryError, match=f"'{question}' is only for"):
            df.relabel(clothes, frame)
    for question in ("sleeves", "cuffs"):
        frame = Folder.open(clothes).to_pandas()
        frame.loc["0", question] = NA
        with pytest.raises(DatasetFactoryError, match=f"'{question}'"):
            df.relabel(clothes, frame)
    frame = Folder.open(clothes).to_pandas()
    frame.loc[["0", "1"], "garment"] = ["jeans", "shirt"]
    df.relabel(clothes, frame)
    found = answers_of(clothes)
    assert [(found[row]["sleeves"], found[row]["cuffs"]) for row in "01"] == [
        (NA, NA),
        (None, None),
    ]


def released_export(root, file):
    """`export csv` as it was before it had `as_exported`."""
    df.export_csv(root, file)
    read_text(file).drop(columns="as_exported").to_csv(file, index=False)


@pytest.mark.parametrize(
    ("export", "column", "text"),
    [
        (df.export_table, "cuffs", "no"),
        (df.export_csv, "cuffs", "0"),
        (released_export, "cuffs", "0"),
    ],
)
def test_an_old_export_never_undoes_newer_work(clothes, tmp_path, export, column, text):
    export(clothes, file := tmp_path / "old.csv")
    answer(clothes, "4", "garment::jeans")  # fills a gap
    answer(clothes, "0", "garment::dress")  # changes an answer
    expected = answers_of(clothes)
    assert df.relabel(clothes, file).id is None
    set_cell(file, "0", column, text)
    df.relabel(clothes, file)
    expected["0"]["cuffs"] = "no"
    assert answers_of(clothes) == expected
    assert df.relabel(clothes, file).id is None


def test_without_undo_records_a_released_export_leaves_edited_rows_alone(clothes, tmp_path):
    released_export(clothes, file := tmp_path / "old.csv")
    answer(clothes, "0", "garment::dress")
    shutil.rmtree(clothes / ".dataset-factory/undo")
    assert df.relabel(clothes, file).id is None
    df.relabel(clothes, file, overwrite=True)
    assert answers_of(clothes)["0"]["garment"] == "shirt"


@pytest.mark.parametrize(
    ("export", "column", "text", "since"),
    [
        (df.export_table, "garment", "jeans", "garment::dress"),
        (df.export_table, "garment", "jeans", "sleeves::short"),
        (df.export_csv, "garment::jeans", "1", "garment::dress"),
    ],
)
def test_an_edit_of_what_has_changed_since_is_refused(
    clothes, tmp_path, export, column, text, since
):
    export(clothes, file := tmp_path / "old.csv")
    answer(clothes, "0", since)
    set_cell(file, "0", column, text)
    with pytest.raises(DatasetFactoryError, match=r"also changed .* of 0 is now"):
        df.relabel(clothes, file)
    df.relabel(clothes, file, overwrite=True)
    assert answers_of(clothes)["0"]["garment"] == "jeans"


def test_an_export_outlives_removed_rows_and_renamed_options(clothes):
    frame = Folder.open(clothes).to_pandas()
    df.remove(clothes, ["1"])
    df.rename(clothes, "garment::shirt", "garment::blouse")
    frame.loc["0", "size"] = "null"
    assert df.relabel(clothes, frame).rows == 1


def test_marks_that_were_left_out_of_a_sort_are_noticed(clothes):
    frame = Folder.open(clothes).to_pandas()
    frame["as_exported"] = frame["as_exported"].to_numpy()[::-1]
    with pytest.raises(DatasetFactoryError, match="only some of the columns were sorted"):
        df.relabel(clothes, frame)
