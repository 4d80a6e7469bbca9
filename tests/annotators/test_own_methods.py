"""Methods in a package outside the checkout: the tutorial's, and that of release 0.1.0's docs."""

import importlib
import shutil
import sys

import numpy as np
import pytest

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.annotators import own_methods
from dataset_factory.annotators.contract import Response
from dataset_factory.annotators.testing import check_annotator
from support.annotating import BACKBONE, image_files, run_here
from support.docs import ROOT, blocks, commands

TUTORIAL = "docs/tutorials/own-method.md"
METHOD, CHECK = blocks(TUTORIAL, "python")
RIDGE, MEAN_CELL = "my_methods:WordRidge", "released_example:MeanCell"


@pytest.fixture
def outside(own_toy, tmp_path, monkeypatch):
    """The working folder of a user who has both modules, a dataset and a photo."""
    (tmp_path / "my_methods.py").write_text(METHOD)
    shutil.copy(ROOT / "tests/fixtures/format-1/mean-cell.txt", tmp_path / "released_example.py")
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.png").write_bytes(image_files(own_toy)["5-1"])
    own_toy.rename(tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("DATASET_FACTORY_CACHE", str(tmp_path / "cache"))
    yield tmp_path
    forget()


def forget():
    """What a new process wouldn't know."""
    own_methods._fitted.clear()
    for module in ("my_methods", "released_example"):
        sys.modules.pop(module, None)


def test_the_tutorial(outside):
    exec(CHECK, {})
    *words, _sweep = commands(TUTORIAL)
    for command in words:
        run_here(*command)
        forget()
    config = Folder.open("data").manifest.config("word-ridge")
    assert config.provenance.settings["penalty"] == 10
    assert config.results["attributes"]["seen"]["mauroc"] > 0.7
    assert (outside / "labels.csv").read_text().splitlines()[1].startswith("a.png,")
    run_here(*("data" if word == "DIR" else word for word in config.provenance.command))
    assert Folder.open("data").manifest.config("word-ridge").shards == config.shards


def test_the_released_example_works_unchanged(outside):
    check_annotator(MEAN_CELL)
    result = api.annotate("data", MEAN_CELL, backbone=BACKBONE)
    assert api.evaluate_attributes("data").seen.mauroc > 0.7
    expected = Folder.open("data").labels(result.config).align(["5-1"]).scores
    np.testing.assert_allclose(api.label("data", "photos").scores, expected, atol=0.02)


def test_both_run_in_a_sweep_of_two_workers(outside):
    options = {"walr": [0], "seeds": 1, "gzsl": (), "backbone": BACKBONE, "workers": 2}
    runs = api.sweep("data", methods=[RIDGE, MEAN_CELL], **options).runs
    assert [found.method for found in runs] == [RIDGE, MEAN_CELL]
    assert all(found.mauroc > 0.5 for found in runs)


def test_someone_elses_annotator_imports_nothing_until_it_is_named_or_installed(outside):
    api.annotate("data", RIDGE)
    shutil.rmtree(outside / "cache")
    forget()
    api.validate("data")
    api.info("data")
    with pytest.raises(DatasetFactoryError, match=f"fitted elsewhere.*{RIDGE}"):
        api.label("data", "photos")
    assert "my_methods" not in sys.modules
    named = api.label("data", "photos", method=RIDGE)
    forget()
    (info := outside / "my_methods-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my-methods\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[dataset_factory.annotators]\nridge = {RIDGE}\n")
    importlib.invalidate_caches()
    np.testing.assert_array_equal(api.label("data", "photos").scores, named.scores)
    assert api.annotate("data", "ridge").config == "ridge"


def test_a_class_that_cant_be_imported_labels_in_its_own_process(outside):
    class Local(importlib.import_module("my_methods").WordRidge):
        class Settings(importlib.import_module("my_methods").WordRidge.Settings):
            sizes: tuple[int, ...] = ()

    assert api.annotate("data", Local, settings={"sizes": "[1, 2]"}).config == "local"
    assert "sizes=[1, 2]" in Folder.open("data").manifest.config("local").provenance.command
    assert api.label("data", "photos").peaks is None


def misreading(value):
    def fit(self, training, progress):
        labels = training.labels
        wrong = np.where(labels.attributes < 0, value, labels.attributes)
        given = type(labels)(**{**vars(labels), "attributes": wrong})
        type(self).__base__.fit(self, type(training)(**{**vars(training), "labels": given}))

    return {"fit": fit}


def responding(change):
    return {
        "respond": lambda self, x: Response(change(type(self).__base__.respond(self, x).scores))
    }


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (misreading(0), "read as absent"),
        (misreading(1), "read as present"),
        (responding(lambda scores: scores / scores.max(axis=0)), "depend on its batch"),
        (responding(lambda scores: scores - 1), "from 0 to 1"),
        (responding(lambda scores: 1 - scores), "seen attributes' AUROC"),
        (responding(lambda scores: scores + 0 * np.random.rand()), "global random"),  # noqa: NPY002
        ({"restore": lambda self, state: None}, "`restore`"),
    ],
)
def test_the_check_names_a_broken_promise(fault, named):
    exec(METHOD, names := {"__name__": "tutorial"})
    with pytest.raises(AssertionError, match=named):
        check_annotator(type("Broken", (names["WordRidge"],), fault))
