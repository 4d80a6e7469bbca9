"""Stored results: their identity, and how the card, the report and `results` show them."""

import csv
import io
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt

import dataset_factory as api
from dataset_factory import Folder
from dataset_factory.editing import edit
from dataset_factory.folder.edits.cells import Cell, set_cells
from dataset_factory.folder.stored_results import stored_results
from dataset_factory.pages import quality, results
from dataset_factory.pages.table_formats import to_csv, to_latex, to_markdown
from support.docs import run
from support.gzsl import Ridge, problem, write_xlsa

ESZSL = {"methods": ["eszsl"], "seeds": 1}


@pytest.fixture
def root(tmp_path):
    api.import_xlsa(write_xlsa(tmp_path / "xlsa", problem(noise=3)), tmp_path / "data")
    return tmp_path / "data"


def stored(root):
    return stored_results(Folder.open(root).manifest.config("default"), "gzsl")


def test_only_the_same_setup_replaces_a_result(root, tmp_path):
    ids = Folder.open(root).labels().ids.astype(str)
    for seed in range(2):
        (tmp_path / str(seed)).mkdir()
        features = np.random.default_rng(seed).normal(size=(300, 4))
        np.savez(tmp_path / str(seed) / "mine.npz", ids=ids, features=features)
    variants = [
        {},
        {"attributes": ["attribute-1", "attribute-2", "attribute-3"]},
        {"attributes": ["attribute-1", "attribute-2", "attribute-4"]},
        {"features": tmp_path / "0/mine.npz"},
        {"features": tmp_path / "1/mine.npz"},
        {"seeds": 2},
        {"seed": 1},
        {"protocol": "paper"},
        {"settings": {"penalties": "1,10"}},
        {"methods": [Ridge]},
    ]
    figures = [
        next(iter(api.evaluate_gzsl(root, **ESZSL | options).results.values())).ausuc
        for options in [*variants, {}]
    ]
    assert [found.figures["ausuc"] for found in stored(root)] == figures[:-1]
    card = (root / "README.md").read_text()
    for text in ("attribute-2, attribute-4", "| all 10 |", "| imported |", "mine.npz", "| paper |"):
        assert text in card


def test_the_curve_carries_the_tables_figures(root):
    scores = api.evaluate_gzsl(root, methods=["eszsl"]).results["eszsl"]
    drawn = results.curves(Folder.open(root).manifest.config("default"))
    curve = {**scores.curve, "point": (scores.unseen, scores.seen)}
    assert drawn == {f"eszsl, AUSUC {scores.ausuc:.1f}": curve}


def test_every_format_has_the_figures_and_an_edit_makes_them_stale(root):
    assert api.results(root).text == ""
    scores = api.evaluate_gzsl(root, methods=["eszsl"], seeds=3).results["eszsl"]
    (row,) = csv.DictReader(io.StringIO(api.results(root, "csv").text))
    assert (float(row["H"]), float(row["H ±"])) == (scores.harmonic, scores.intervals["harmonic"])
    assert (row["config"], row["protocol"], row["seeds"]) == ("default", "strict", "0 to 2")
    assert f"| {scores.harmonic:.1f} ± " in api.results(root).text
    assert rf"& {scores.harmonic:.1f} $\pm$ " in api.results(root, "latex").text
    assert "stale" not in api.results(root).text
    labels = Folder.open(root).labels()
    with edit(root) as editor:
        set_cells(editor, [Cell(labels.ids[0], labels.names[0], 1 - int(labels.attributes[0, 0]))])
    assert api.results(root).rows[0]["state"] == "stale"
    assert "| stale |" in (root / "README.md").read_text()
    assert not api.refresh(root).left
    assert [row.get("state") for row in api.results(root).rows] == [None]


def test_the_stored_commands_give_the_same_results(root):
    api.annotate(root, "linear")
    options = {"protocol": "paper", "seed": 2, "seeds": 2}
    settings = {"signatures": "labels", "settings": {"penalties": (1, 30)}, "methods": "eszsl"}
    api.evaluate_gzsl(root, "linear", **options, **settings)
    api.evaluate_forest(root, methods="dap", threshold=0.4, **options)
    api.evaluate_attributes(root)
    made = Folder.open(root).manifest.config("linear")
    with edit(root) as editor:
        editor.put_config("linear", made.replace(results={}, result_origins={}))
    for origins in made.result_origins.values():
        (command,) = {origin.command for origin in origins.values()}
        run([str(root) if word == "DIR" else word for word in command])
    again = Folder.open(root).manifest.config("linear")
    assert again.replace(result_origins={}) == made.replace(result_origins={})
    for evaluator, origins in made.result_origins.items():
        for key, origin in origins.items():  # The typed values differ: "dap" is now ["dap"].
            found = again.result_origins[evaluator][key]
            assert (str(found.command), found.inputs) == (str(origin.command), origin.inputs)


def test_an_installed_package_adds_a_method(root, tmp_path, monkeypatch):
    (info := tmp_path / "site/ridge-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: ridge\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[dataset_factory.gzsl]\nridge = support.gzsl:Ridge\n")
    monkeypatch.syspath_prepend(info.parent)
    run(["evaluate", "gzsl", str(root), "--method", "ridge", "--set", "penalty=9", "--seeds", "1"])
    api.evaluate_gzsl(root, methods=Ridge, settings={"penalty": 9}, seeds=1)
    (found,) = stored(root)
    assert (found.setup["method"], found.setup["options"]) == ("ridge", "penalty=9.0")


def test_users_text_stays_text():
    nasty = r"=1+1 | <b>\input{x} 50% a_b & $c$"
    rows = [[nasty, "[a]", results.figure(0.5)], ["b", "c", results.MISSING]]
    tables = [results.Table("Title", "", ["config", "method", "F1"], rows)]
    assert list(csv.reader(io.StringIO(to_csv(tables))))[1][1] == f"'{nasty}"
    html = MarkdownIt().enable("table").render(to_markdown(tables))
    assert r"<td>=1+1 | &lt;b&gt;\input{x} 50% a_b &amp; $c$</td>" in html
    line = next(line for line in to_latex(tables).splitlines() if "input" in line)
    assert len(re.findall(r"(?<!\\)&", line)) == 2
    assert not re.search(r"(?<!\\)[%_$]|\\input", line)


@pytest.mark.parametrize(("mauroc", "first"), [(0.99, ["mAP", "F1"]), (0.8, ["mAUROC", "mAP"])])
def test_tables_lead_with_what_tells_methods_apart(root, mauroc, first):
    means = {"mauroc": mauroc, "map": 0.4, "f1": 0.3, "precision": 0.75, "recall": 0.2}
    with edit(root) as editor:
        editor.put_result("default", "attributes", {"novel": {**means, "attributes": 3}})
    (table,) = quality.tables(Folder.open(root).manifest)
    assert table.header[-3:-1] == first
