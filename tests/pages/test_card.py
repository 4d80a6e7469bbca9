import html
import io
import re

import numpy as np
import pyarrow as pa
import pytest
from huggingface_hub import DatasetCard
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image
from scipy import stats

import dataset_factory as api
from dataset_factory import Folder
from dataset_factory.editing import create, edit
from dataset_factory.folder.edits.cells import Cell, set_cells
from dataset_factory.pages import markdown
from dataset_factory.pages.card import render_card
from dataset_factory.pages.card_text import OwnText
from dataset_factory.pages.charts import sweep_png
from dataset_factory.pages.sweep_bands import sweep_bands
from dataset_factory.schemas.columns import IMAGE
from support.hub_samples import AWKWARD_NAMES, sweep_runs
from support.toy import VOCABULARY

GITHUB_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TRICKY = st.lists(
    st.sampled_from([*"\\`*_[]()<>|#~$&!-+=:.;1 \nab", "&lt;", "<b>"]), max_size=12
).map("".join)


def test_the_yaml_describes_every_config(full, load):
    card, manifest = DatasetCard.load(full / "README.md"), Folder.open(full).manifest
    assert card.data.size_categories == ["n<1K"] and "zero-shot-learning" in card.data.tags
    for info in card.data.dataset_info:
        rows = manifest.config(info["config_name"]).rows
        assert {split["name"]: split["num_examples"] for split in info["splits"]} == rows
        assert load(full, info["config_name"]).num_rows == rows
    assert tuple(load(full)["train"].features["label"].names) == manifest.class_names


def test_the_text_gives_columns_commands_results_and_pictures(full):
    text, manifest = DatasetCard.load(full / "README.md").text, Folder.open(full).manifest
    for column in manifest.config("guessed").columns:
        assert f"| {column} |" in text
    assert "dataset-factory noise DIR --walr 0.5\n" in text
    assert "WALR is the wrong attribute label rate" in text and "2111.14182" in text
    for figure in ("0.912", "53.5 ± 1.3", "38.6"):
        assert f"| {figure} |" in text
    pictures = re.findall(r"!\[.*?\]\((.*?)\)", text)
    assert pictures == [manifest.assets[role].path for role in ("sheet", "sweep")]
    assert all(Image.open(full / path).width > 600 for path in pictures)


@pytest.mark.parametrize("place", ["folder", "hub", "hub without photos"])
def test_the_examples_run_with_none_of_our_code(hub, full, imported, load, place):
    path = imported if place == "hub without photos" else full
    card = (path / "README.md").read_text().replace("path/to/this/folder", path.as_posix())
    if place != "folder":
        api.publish(path, "someone/shapes", config=["default", "guessed"])
        card = hub.repos["someone/shapes"].files["README.md"].decode()
    code = "\n".join(re.findall(r"```python\n(.*?)```", card, re.DOTALL))
    assert "dataset_factory" not in code and not re.search("[0-9a-f]{16}", code)
    exec(code.replace("from datasets import load_dataset", ""), found := {"load_dataset": load})
    folder = Folder.open(path)
    labels = folder.labels()
    train = labels.take(labels.split == "train")
    batch = {key: values.numpy() for key, values in found["batch"].items()}
    assert sorted(batch["attributes"].tolist()) == sorted(train.attributes.tolist())
    assert batch["label"].tolist() != train.label.tolist() == sorted(batch["label"])
    assert path == imported or batch["image"].shape == (len(train), 3, 224, 224)
    assert found["labels"].loc[train.ids, list(train.names)].eq(train.attributes).all(axis=None)
    np.testing.assert_allclose(found["matrix"], folder.class_matrix())
    assert found["signatures"].shape == (18, 9) and found["signatures"].notna().all(axis=None)
    assert set(found["used"]["id"]) < set(labels.ids[labels.split == "test_unseen"])


def test_the_text_counts_labels_and_tells_of_edits_and_what_they_made_stale(full):
    with edit(full) as editor:
        set_cells(editor, [Cell("0-2", name, -1) for name in VOCABULARY.names], reviewed=True)
    with edit(full) as editor:
        set_cells(editor, [Cell("0-3", "blue disc", 1)], reviewed=True)
    text = (full / "README.md").read_text()
    assert "given labels for 71 of the photos." in text
    assert "| default | 71 | 25 | 639 | 0 | 1 | 9 |" in text
    assert "| guessed | 72 | 26 | 0 | 648 | 0 | 0 |" in text
    assert "### guessed\n\n**Stale:** default has changed" in text
    assert "1 edit since" in text and "2 answers changed 10 labels" in text


def test_the_text_gives_groups_copies_and_that_nobody_has_measured_the_model(full):
    manifest = Folder.open(full).manifest
    guessed = manifest.config("guessed")
    manifest = manifest.replace(
        vocabulary=VOCABULARY.replace(one_of=[["red disc", "blue disc"]]),
        copies=[["0-0", "0-2"]],
        configs={"guessed": guessed},
    )
    page = GITHUB_MARKDOWN.render(render_card(Folder(full, manifest), ""))
    assert (
        "<strong>disc</strong> (exactly one option): red · blue</li>" in page
        and "more than one split in 1 case" in page
    )
    assert "<strong>guessed:</strong> Nobody has measured yet" in page


def test_an_image_that_does_not_decode_is_not_passed_over(toy, tmp_path):
    folder = Folder.open(toy)
    split, table = next(folder.batches())
    table = table.drop_columns("image")
    table = table.append_column("image", pa.array([{"bytes": b"text"}] * len(table), IMAGE))
    with (
        pytest.raises(api.DatasetFactoryError, match="image of row '0-2' can't be decoded"),
        create(tmp_path / "bad", folder.manifest.replace(configs={}, assets={})) as editor,
    ):
        editor.add_config("default", [(split, table)], folder.manifest.config("default").provenance)
    assert not (tmp_path / "bad").exists()


def test_awkward_class_names_stay_text(full):
    page = GITHUB_MARKDOWN.render(DatasetCard.load(full / "README.md").text)
    assert "<script" not in page and "<a " not in page and page.count("<img") == 2
    for name in AWKWARD_NAMES:
        assert " ".join(name.split()) in html.unescape(page)


@given(TRICKY)
def test_any_text_reads_as_itself_in_a_paragraph_and_in_a_table(value):
    line = " ".join(value.split())
    for source in (markdown.text(value), markdown.table([value], [])):
        inline = [t for t in GITHUB_MARKDOWN.parse(source) if t.type == "inline"]
        pieces = [child for token in inline for child in token.children]
        assert all(piece.type == "text" for piece in pieces)
        assert "".join(piece.content for piece in pieces) == line


@given(TRICKY)
def test_nothing_leaves_a_code_block(value):
    (block,) = GITHUB_MARKDOWN.parse(markdown.code(value * 3))
    assert block.content == value * 3 + "\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_the_user_wrote_survives_wherever_it_stands(toy, newline):
    path = toy / "README.md"
    code = "```python\na = 1\n\n\nb = 2\n```"
    card = path.read_text().replace("tags:\n", "language: [en]\ntags:\n- birds\n", 1)
    card = card.replace("<!-- generated: configs", "## Between\n\nOurs.\n\n<!-- generated: configs")
    card = card.replace("## Columns", f"## Inside\n\n{code}\n\n## Columns")
    path.write_text(f"\ufeff{card}\n## Last\n\nCafé.\n", "utf-8", newline=newline)
    api.noise(toy, 0.3)
    api.noise(toy, 0.5)
    found = DatasetCard.load(path)
    assert found.data.language == ["en"] and found.data.tags[0] == "birds"
    for part in ("## Between\n\nOurs.", f"## Inside\n\n{code}", "## Last\n\nCafé.", "### walr-0.5"):
        assert found.text.count(part) == 1
    assert found.text.index("## Between") < found.text.index("## Configs")
    assert found.text.count("## Columns") == found.text.count("| default | given |") == 1


@pytest.mark.parametrize(
    "previous",
    [
        "Just words.",
        "---\nkey: [unclosed\n---\nJust words.",
        "---\n---\nJust words.",
        pytest.param(f"---\nkey: {'[' * 2000}{']' * 2000}\n---\nJust words.", id="deep"),
    ],
)
def test_a_card_that_was_replaced_or_broken_is_kept_and_loads_again(toy, load, previous):
    (toy / "README.md").write_text(previous)
    with edit(toy):
        pass
    card = (toy / "README.md").read_text()
    assert "Just words." in card and ("unclosed" in card) == ("unclosed" in previous)
    assert len(load(toy)) == 3 and render_card(Folder.open(toy), card) == card


@given(st.data())
def test_a_note_on_any_line_survives_and_the_card_settles(originals, data):
    folder = Folder.open(originals / "full")
    lines = render_card(folder, "").split("\n")
    lines.insert(data.draw(st.integers(lines.index("---", 1) + 1, len(lines))), "My own note")
    once = render_card(folder, "\n".join(lines))
    assert once.count("My own note") == 1 and render_card(folder, once) == once


def test_edits_of_two_copies_are_both_kept():
    before = OwnText({"a": 1, "b": 1}, ("kept", "cut here", "cut there"))
    here = OwnText({"a": 2}, ("kept", "cut there", "new here"))
    there = OwnText({"a": 1, "b": 1, "c": 3}, ("new there", "kept", "cut here"))
    merged = OwnText({"a": 2, "c": 3}, ("new there", "kept", "new here"))
    assert there.with_changes(before, here) == merged


def test_bands_are_students_intervals():
    runs = sweep_runs()
    values = [run["f1"] for run in runs if (run["method"], run["walr"]) == ("zsla", 0.3)]
    bands = sweep_bands(runs)["uniform", "zsla", 0.3]
    mean, half_width, count = bands["f1"]
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    np.testing.assert_allclose([mean - half_width, mean + half_width], expected)
    assert count == 3 and "harmonic" not in bands
    assert sweep_bands(runs[:1])["uniform", "zsla", 0]["f1"].half_width is None


def test_the_sweeps_chart_is_reproducible_and_takes_a_single_run():
    assert sweep_png(sweep_runs()) == sweep_png(sweep_runs()) != sweep_png(sweep_runs(1))
    run = {"method": "a$^$", "walr": 0.1, "seed": 0, "mauroc": 0.9, "mla": None}
    assert Image.open(io.BytesIO(sweep_png([run]))).format == "PNG"
